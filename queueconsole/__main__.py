from queueconsole.cli.main import main

main()

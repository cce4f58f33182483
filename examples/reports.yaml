# A queue for quick reports: one that waits 10 minutes is stale, and one that runs a minute is stuck.
queues:
  - name: Reports
    description: Short reports, with 10 minutes to wait and 1 minute to run
    job_limit: 1
    wait_timeout: 10m
    job_timeout: 1m

folders:
  - {path: /Demo/Reports, queue: Reports}

jobs:
  - path: /Demo/Reports/Disk space
    description: How full the disk of the temporary folder is
    type: python
    source: |
      import shutil, tempfile, time

      for _ in range(5):
          disk = shutil.disk_usage(tempfile.gettempdir())
          bar = "#" * round(40 * disk.used / disk.total)
          print(f"{time.strftime('%X')} [{bar:<40}] {disk.free / 2**30:,.1f} GiB free", flush=True)
          time.sleep(2)
    schedules:
      - {cron: "* * * * *"}

  - path: /Demo/Reports/Largest modules
    description: The largest modules of Python's standard library
    type: python
    source: |
      import pathlib, sysconfig, time

      modules = pathlib.Path(sysconfig.get_path("stdlib")).glob("*.py")
      for size, name in sorted(((module.stat().st_size, module.name) for module in modules), reverse=True)[:15]:
          print(f"{size:9,}  {name}", flush=True)
          time.sleep(1)
    schedules:
      - {cron: "*/2 * * * *"}

  - path: /Demo/Reports/Endless
    description: Never finishes. Submit it to see the queue's job timeout end it, or to try Stop
    source: |
      while true; do
        date
        sleep 5
      done

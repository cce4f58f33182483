# Routing at run time. The first job names a queue in the variable #queue, and the job that it triggers is on
# RuntimeQueue, so it goes there. A queue that is not among its associations would be refused.
queues:
  - {name: Small files, description: Quick work, job_limit: 3}
  - {name: Large files, description: Heavy work takes turns, job_limit: 1}

jobs:
  - path: /Demo/Routing/Receive
    description: Picks a queue by the size of the file that came in
    source: |
      sleep 4
      kilobytes=$((100 + QC_RUN_ID * 7919 % 1900))
      if [ "$kilobytes" -gt 1000 ]; then queue="Large files"; else queue="Small files"; fi
      echo "Received $kilobytes kB, which goes to $queue"
      queueconsole set kilobytes "$kilobytes"
      queueconsole set '#queue' "$queue"
    schedules:
      - {cron: "* * * * *"}
    triggers:
      - {when: success, run: /Demo/Routing/Fingerprint}

  - path: /Demo/Routing/Fingerprint
    description: Runs in the queue that Receive chose
    queue: RuntimeQueue
    associations: [Small files, Large files]
    type: python
    variables: {kilobytes: 500}
    source: |
      import hashlib, os, time

      print("In the queue", os.environ["QC_QUEUE"])
      digest = hashlib.sha256()
      for block in range(1, int(os.environ["QC_VAR_KILOBYTES"]) // 100 + 1):
          digest.update(os.urandom(100_000))
          print(f"{block * 100:5} kB  {digest.hexdigest()}", flush=True)
          time.sleep(2)

  - path: /Demo/Routing/Fingerprint now
    description: The same definition, always in Small files
    reference: /Demo/Routing/Fingerprint
    queue: Small files

# A maintenance window. Every five minutes a job stops the Ledger queue, waits for its running jobs, does its
# work, and starts the queue again. It acts as an account with no password that may do only that.
users:
  - {name: maintenance}

credentials:
  - name: maintenance
    description: Lets a job stop and start the Ledger queue
    user: maintenance

queues:
  - name: Ledger
    description: Stopped for a moment every five minutes, by Maintenance window
    job_limit: 1
    acl:
      - {user: maintenance, rights: [inquire, manage]}

x-post: &post
  queue: Ledger
  source: |
    for batch in 1 2 3 4 5; do
      echo "batch $batch posted, checksum $(seq "$QC_RUN_ID" "$((QC_RUN_ID + batch * 1000))" | cksum)"
      sleep 2
    done
  schedules:
    - {cron: "* * * * *"}

jobs:
  - {<<: *post, path: /Demo/Ledger/Post invoices}
  - {<<: *post, path: /Demo/Ledger/Post payments}

  - path: /Demo/Ledger/Maintenance window
    description: Has the ledger to itself while it compacts it
    execute_as: maintenance
    job_timeout: 2m
    source: |
      work=$(mktemp -d)
      # The queue starts again however this job ends.
      trap 'rm -rf "$work"; queueconsole queue start Ledger' EXIT
      trap 'exit 1' TERM
      queueconsole queue stop Ledger --note "Compacting the ledger" --wait
      seq 200000 > "$work/ledger"
      gzip -v "$work/ledger"
      sleep 10
    schedules:
      - {cron: "*/5 * * * *"}

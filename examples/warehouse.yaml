# A throttled load. The warehouse takes 4 connections: each job in the folder needs 1, plus its own figure.
# Set the quantity to 0 under Execution > Resources, and everything waits but the health check.
resources:
  - name: warehouse
    description: Connections to the warehouse
    quantity: 4

queues:
  - name: Warehouse
    description: No job limit; the warehouse resource is the throttle

folders:
  - path: /Demo/Warehouse
    queue: Warehouse
    resources: {warehouse: 1}

x-load: &load
  type: python
  source: |
    import os, random, sqlite3, time

    table = os.environ["QC_JOB"].split()[-1]
    database = sqlite3.connect(":memory:")
    database.execute("create table facts (amount real)")
    for batch in range(1, int(os.environ["QC_VAR_BATCHES"]) + 1):
        database.executemany("insert into facts values (?)", ((random.random() * 100,) for _ in range(2000)))
        rows, total = database.execute("select count(*), sum(amount) from facts").fetchone()
        print(f"{table}: batch {batch}, {rows:,} rows, total {total:,.2f}", flush=True)
        time.sleep(2)
  schedules:
    - {cron: "* * * * *"}

jobs:
  - <<: *load
    path: /Demo/Warehouse/Load customers
    description: Takes 1 connection
    variables: {batches: 10}

  - <<: *load
    path: /Demo/Warehouse/Load orders
    description: Takes 3 connections
    resources: {warehouse: 2}
    variables: {batches: 9}

  - <<: *load
    path: /Demo/Warehouse/Load products
    description: Takes 2 connections
    resources: {warehouse: 1}
    variables: {batches: 7}

  - <<: *load
    path: /Demo/Warehouse/Load returns
    description: Takes 2 connections
    resources: {warehouse: 1}
    variables: {batches: 6}

  - <<: *load
    path: /Demo/Warehouse/Rebuild totals
    description: Takes all 4 connections, so it runs alone, and last
    priority: -10
    resources: {warehouse: 3}
    variables: {batches: 9}

  - path: /Demo/Warehouse/Health check
    description: Gives back the folder's 1, so it needs nothing and runs even at quantity 0
    resources: {warehouse: -1}
    source: |
      uptime || date
      sleep 3
    schedules:
      - {cron: "*/5 * * * *"}

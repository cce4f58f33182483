# A team with its own group, folder, queue and agent. Its members see nothing else.
# Its jobs wait until the agent connects: open research-1 under Execution > Agents, issue a token, and run the
# command that it shows, on this machine or another.
groups:
  - name: Research
    privileges: [monitor, monitor_jobs, monitor_edit]

agents:
  - name: research-1
    description: The team's own machine. Issue a token to connect it
    acl:
      - {group: Research, rights: [inquire, manage, submit]}

queues:
  - name: Research
    description: Runs only on the team's agent, and waits while that is away
    job_limit: 2
    agents: [research-1]
    acl:
      - {group: Research, rights: [inquire, manage, submit]}

folders:
  - path: /Research
    queue: Research
    acl:
      - {group: Research, rights: [inquire, change, manage, submit, delete]}

jobs:
  - path: /Research/Estimate pi
    description: A Monte Carlo estimate. It waits for the agent research-1
    type: python
    variables: {rounds: 5}
    source: |
      import os, random, time

      inside = 0
      for round in range(1, int(os.environ["QC_VAR_ROUNDS"]) + 1):
          inside += sum(random.random() ** 2 + random.random() ** 2 < 1 for _ in range(100_000))
          print(f"{round * 100_000:9,} points: {4 * inside / (round * 100_000):.5f}", flush=True)
          time.sleep(1)
    schedules:
      - {cron: "0 * * * *"}

"""The DAG file for airflow_peer: `jobs_N` has N independent tasks in one pool."""

import os

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

for size in map(int, os.environ["BENCH_DAG_SIZES"].split()):
    with DAG(f"jobs_{size}", schedule=None, max_active_tasks=1000):
        for index in range(size):
            BashOperator(task_id=f"job{index}", bash_command="{{ dag_run.conf['command'] }}", pool="bench")

"""Which of an agent's features a job needs. Its runs go only to agents that report them all."""

from jobs.effective.inheritance import Effective
from runner import features
from runner.notation import NAME_IN_PATH, USUAL_PYTHON


def features_needed(job: Effective) -> tuple[str, ...]:
    needed = []
    if job.target.job_type.starts_process and NAME_IN_PATH.search(job.env.get("PATH", "")):
        needed.append(features.PATH_NAMES)
    if job.target.type == "python" and _names_interpreter(job.source):
        needed.append(features.PYTHON_SHEBANG)
    if job.executed["success_codes"] not in (None, [0]) or job.executed["fail_on_output"]:
        needed.append(features.OUTCOME_RULES)
    if job.target.keep_files and job.target.job_type.uses("keep_files"):
        needed.append(features.KEEP_FILES)
    if job.takes_file:
        needed.append(features.FILES)
    return tuple(needed)


def _names_interpreter(source: str) -> bool:
    first_line = source.removeprefix("\ufeff").lstrip().partition("\n")[0]
    return first_line.startswith("#!") and first_line[2:].split() != USUAL_PYTHON

"""What an older agent would get wrong. Each agent reports its features, and gets no run that needs another."""

PATH_NAMES = "path-names"
PYTHON_SHEBANG = "python-shebang"
FILES = "files"
OUTCOME_RULES = "outcome-rules"
KEEP_FILES = "keep-files"
# What this version's agent can do and the first could not, each worded to follow "too old for".
FEATURES = {
    PATH_NAMES: "$PATH or $HOME in a job's PATH",
    PYTHON_SHEBANG: "a python job's #! line",
    FILES: "wait_for and on_file",
    OUTCOME_RULES: "success_codes or fail_on_output",
    KEEP_FILES: "keep_files",
}

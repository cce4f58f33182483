import pytest

from runner.end_mark import may_load_code, may_stop_at_failures

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    "line",
    [
        ". ./lib.sh",
        "cd /etl;source lib.sh",
        'eval "$(settings)"',
        "[ -s lib.sh ] && \\. ./lib.sh",  # as nvm's installer writes it
        "case $1 in load). ./lib.sh;; esac",
        "trap '. ./lib.sh' EXIT",
        "day=`. ./lib.sh`",
        "'source' lib.sh",
        "source\\\n  lib.sh",
    ],
)
def test_code_that_a_script_loads_may_turn_on_set_e(line):
    assert may_load_code(line)
    assert may_stop_at_failures(f"#!/bin/bash\n{line}\n")


@pytest.mark.parametrize(
    "line", ["./load --source bank", "cp $source /data/source.csv ..", "echo Done. Next", "cd .\nls"]
)
def test_the_same_words_elsewhere_load_nothing(line):
    assert not may_load_code(line)

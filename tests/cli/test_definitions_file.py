import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from queueconsole.cli.definitions_file import MAX_BYTES, read_definitions
from queueconsole.cli.definitions_text import to_yaml
from queueconsole.cli.textfile import BadFile

SAMPLE = """\
# Überweisungen
x-base: &base
  queue: Nightly
  priority: 5
jobs:
  - path: /A
    source: |
      echo één
      echo two
  - <<: *base
    path: /B
    priority: 7
    resources: {db.main: 2}
    schedules:
      - cron: "0 17 * * 1-5"
        time_zone: UTC
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("definitions") / "jobs.yaml"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_definitions(path)

    return read


@pytest.mark.parametrize("text", ["no", "ON", "010", "17:00", "2027-01-18", "1.10", "1e3", "0x1F", "1_000", "="])
def test_a_scalar_that_yaml_would_convert_stays_as_typed(read, text):
    assert read(f"variables: {{{text}: {text}}}").data == {"variables": {text: text}}


def test_only_a_bare_null_is_null(read):
    data = read("a: null\nb: ~\nc:\nd: 'null'\ne: ''\nf: !!str null\nnull: x").data
    assert data == {"a": None, "b": None, "c": None, "d": "null", "e": "", "f": "null", "null": "x"}


def test_own_keys_win_over_merged_ones_and_the_first_merged_over_the_next(read):
    data = read("x-a: &a {p: a, q: a}\nx-b: &b {p: b, q: b, r: b}\njob: {p: own, <<: [*a, *b]}").data
    assert data == {"job": {"p": "own", "q": "a", "r": "b"}}


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.replace("\n", "\r\n").encode("utf-16"),
        SAMPLE.rstrip(),
        f"---\n{SAMPLE}---\n",
    ],
    ids=["crlf", "bom", "powershell", "no last newline", "document marks"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, saved):
    data = read(saved).data
    assert data == read(SAMPLE).data
    assert data["jobs"][0]["source"] == "echo één\necho two\n"


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("jobs", 5),
        ("jobs[0].source", 7),
        ("jobs[1].schedules[0].time_zone", 16),
        ("jobs[1].resources.db.main", 13),
        ("jobs[1].queue", 3),
        ("jobs[1].missing", 10),
        ("jobs[9].path", 5),
        ("jobs[0].path.deeper", 6),
        ("", 1),
    ],
)
def test_a_place_leads_to_its_line_or_the_nearest_that_exists(read, place, line):
    assert read(SAMPLE).line_of(place) == line


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
ALIAS_TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000))

FAULTS = {
    "repeated key": ("jobs:\n  - path: /A\n    queue: X\n    queue: Y\n", ":4: The key queue is already on line 3"),
    "repeated JSON key": ('{"jobs": [],\n "jobs": []}', ":2: The key jobs is already"),
    "alias bomb": (BOMB, ":7: The aliases up to here repeat"),
    "repeated long text": (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 100}]", ":2: The aliases up to here repeat"),
    "alias in itself": ("a: &a\n  - *a", r":2: \*a names no anchor"),
    "deep brackets": ("a: b\nc: " + "[" * 1_000_000, ":2: .* nest"),
    "deep dashes": ("a:\n" + "- " * 500_000, ":2: This is nested more than"),
    "deep aliases": (ALIAS_TOWER, ":20: This is nested more than"),
    "two documents": ("jobs: []\n---\nqueues: []", ":2: A second document"),
    "tab": ("jobs:\n\t- path: /A", ":2: This line is indented with a tab"),
    "no-break space": ("jobs:\n  - path:\xa0/A\n    source: x", ":2: This line has a no-break space"),
    "markdown": ("```yaml\njobs: []\n```", ":1: This line is Markdown"),
    "JSON comment": ('// jobs\n{\n "jobs": []}', ":1: A comment begins with #"),
    "open quote": ("a: b\nc: 'd\ne: f\n", ":3: .* from line 2"),
    "colon in text": ("a: b\nsource: echo a: b", ":2: .* put quotes around"),
    "bare cron": ("a: b\ncron: * * * * *", ":2: .* Put quotes around"),
    "bare exclamation mark": ("source: ! grep -q x y", ":1: YAML reads ! as a tag"),
    "python tag": ("a: !!python/object/apply:print []", ":1: YAML reads .* as a tag"),
    "template": ("a: {{ name }}", ":1: A key must be text"),
    "merged text": ("a:\n  <<: b", ":2: << takes a mapping"),
    "list": ("# jobs\n- path: /A", ":2: Definitions begin with a key"),
    "empty": ("# nothing\n", ":1: The file holds no definitions"),
    "latin-1": ("a: b\nc: é".encode("latin-1"), ":2: This line is not UTF-8"),
    "control character": ("a: éééééééé\nb: \x1b\n\n\n", ":2: This line holds a control character"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_with_its_line(read, fault):
    content, message = FAULTS[fault]
    with pytest.raises(BadFile, match=f"jobs.yaml{message}"):
        read(content)


def test_an_oversized_file_is_refused_where_it_passes_the_limit(read):
    with pytest.raises(BadFile, match=":2: The file passes the limit of 32 MiB"):
        read(b"a: b\nc: " + b"x" * MAX_BYTES)


def test_yaml_is_written_as_a_person_would():
    job = {"path": "/Ü", "source": "a\nb\n", "variables": {"x": "no"}, "schedules": [{"cron": "* * * * *"}]}
    assert to_yaml({"jobs": [job]}).splitlines() == [
        "jobs:",
        "- path: /Ü",
        "  source: |",
        "    a",
        "    b",
        "  variables: {x: 'no'}",
        "  schedules:",
        "  - {cron: '* * * * *'}",
    ]


AWKWARD = [*"\n\r\t :#-'\"\\[{,&*!|>%~?\x00\x7f\x85\u2028\ufeff\uffff😀é", "null", "<<", "no", "010", "---", "\\ud83d"]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=6).map("".join)


def documents(scalars):
    values = st.recursive(
        scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(texts, v, max_size=3), max_leaves=6
    )
    return st.fixed_dictionaries({"jobs": st.lists(st.dictionaries(texts, values, max_size=3), max_size=2)})


@settings(derandomize=True, deadline=None, database=None)
@given(documents(texts | st.none()))
def test_any_text_reads_back_from_yaml_and_from_json(read, data):
    for written in to_yaml(data), json.dumps(data, indent="\t"), json.dumps(data, ensure_ascii=False):
        assert read(written).data == data


@settings(derandomize=True, deadline=None, database=None)
@given(documents(texts | st.none() | st.booleans() | st.integers() | st.sampled_from([1.0, 1.5])))
def test_another_yaml_reader_finds_the_same_values_and_types(data):
    assert json.dumps(yaml.safe_load(to_yaml(data))) == json.dumps(data)

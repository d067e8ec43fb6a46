import gzip
import resource
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sortwell
from sortwell.classes.grouping import parse_bands
from sortwell.tables import dates, numbers
from sortwell.tables.header import find_header, name_columns

MIB = 2**20
CAPPED = """
import resource, sys, sortwell
sortwell.read, sortwell.load
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name in sys.argv[1:]:
    try:
        (sortwell.load if name.endswith("sortwell") else sortwell.read)(name)
    except sortwell.SortwellError as error:
        print(error)
"""


def test_oversized_files_are_refused_under_a_cap_on_memory_and_time():
    Path("line.csv.gz").write_bytes(gzip.compress(b"a" * MIB) * 4000)
    Path("blank.csv.gz").write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"\n" * MIB) * 4000)
    Path("wide.csv").write_text(",".join(["a"] * 100_001) + "\n")
    Path("deep.jsonl").write_text('{"a":' * 100_000 + "\n")
    with zipfile.ZipFile("bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb, bomb.open("model.json", "w") as member:
        for _ in range(300):
            member.write(b" " * MIB)
    Path("bomb.sortwell").write_bytes(Path("bomb.xlsx").read_bytes())
    expected = {
        "line.csv.gz": "64 MiB",
        "blank.csv.gz": "500 times",
        "wide.csv": "100,001 columns",
        "deep.jsonl": "nested",
    }
    expected |= {"bomb.xlsx": "500 times", "bomb.sortwell": "500 times"}
    done = subprocess.run([sys.executable, "-c", CAPPED, *expected], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [words in line for words, line in zip(expected.values(), done.stdout.splitlines(), strict=True)] == [
        True
    ] * 6


@pytest.mark.parametrize("levels", [1_001, 5_000, 40_000, 100_000])
def test_json_is_read_up_to_the_limit_of_nesting(levels):
    for name, depth in (("fine.jsonl", 1_000), ("deep.jsonl", levels)):
        Path(name).write_text('{"a":' * (depth - 1) + "{}" + "}" * (depth - 1))
    assert sortwell.read("fine.jsonl")["a"][0].count("{") == 999
    with pytest.raises(sortwell.SortwellError, match="over 1,000 levels"):
        sortwell.read("deep.jsonl")


def test_too_many_classes_are_refused():
    frame = pl.select(note=pl.format("note {}", pl.int_range(50_001) % 9), kind=pl.format("k{}", pl.int_range(50_001)))
    with pytest.raises(sortwell.SortwellError, match="50,001 classes"):
        sortwell.train(frame, "kind")


def test_a_full_disk_or_ctrl_c_leaves_nothing(model, expenses, monkeypatch):
    expenses()[0].write_csv("t.csv")
    sortwell.predict(model, "t.csv")
    limit, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        with pytest.raises(OSError, match="too large"):  # noqa: PT012
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limit[1]))
            try:
                sortwell.predict(model, "t.csv", out="o.csv")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    finally:
        signal.signal(signal.SIGXFSZ, handler)
    monkeypatch.setattr(type(model), "spell", lambda *given: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        sortwell.predict(model, "t.csv", out="o.csv")
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


PIECES = st.sampled_from([*"0123456789.,-+/: eE%€$()TZ٣²'\u00a0", "00", "9999", "Feb", "31", "PM", "1e999", "inf", "W"])
CELLS = st.lists(PIECES, max_size=12).map("".join) | st.text(max_size=8)


@settings(max_examples=1500)
@given(CELLS)
def test_any_cell_is_read_or_not_but_never_fails(cell):
    assert set(numbers.readings(cell.strip())) <= {".", ","}
    assert all(each.year > 0 for each in dates.readings(cell.strip()).values())


@settings(max_examples=300)
@given(
    st.lists(
        st.lists(st.none() | st.sampled_from(["a", "a_2", " ", "column_1"]) | CELLS, max_size=5), min_size=1, max_size=6
    )
)
def test_any_grid_has_a_header_with_distinct_names(rows):
    header = rows[find_header(rows, None)]
    assert len(set(name_columns(header, [True] * len(header)).values())) == len(header)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"ab:,1- ", "2.5", "nan", "1e999"]), max_size=12).map("".join))
def test_any_bands_are_understood_or_refused(text):
    with suppress(sortwell.SortwellError):
        names, limits = parse_bands(text)
        assert (len(set(names)), sorted(limits)) == (len(limits) + 1, list(limits))


@settings(max_examples=12)
@given(
    st.lists(st.tuples(CELLS, st.none() | st.floats(-1e9, 1e9), st.sampled_from("xyz")), min_size=8, max_size=40),
    st.data(),
)
def test_saving_column_order_and_threads_change_nothing(rows, data):
    frame = pl.DataFrame([*rows, ("one", 1.0, "x"), ("two", 2.0, "y")], {"a": str, "b": float, "y": str}, orient="row")
    options = {
        "kind": "a=text",
        "learner": data.draw(st.sampled_from(["svm", "xgboost"])),
        "quadratic": data.draw(st.booleans()),
    }
    live = sortwell.train(frame, "y", **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SORTWELL_THREADS", "3")
        sortwell.train(frame["y", "b", "a"], "y", out="m", **options)
    assert sortwell.load("m").predict(frame).equals(live.predict(frame))

import json
import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from sortwell.cli import main
from sortwell.cli.reference import reference

ROOT = Path(__file__).parents[2]


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def answer(line):
    result = run(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _table(expenses, _own_folder):
    expenses()[0].write_csv("my costs.csv")


def test_every_command_prints_one_json_object():
    found = answer("inspect 'my costs.csv' --target category --report inspect.html")
    assert (found["rows"], found["columns"][1]["kind"], found["columns"][2]["missing"]) == (330, "number", 30)
    trained = answer("train 'my costs.csv' --target category --out m --report train.html --stop-words --ngrams 1")
    assert [trained[key] for key in ("rows", "classes", "top1", "top3", "learner")] == [300, 3, 1, 1, "svm"]
    exam = answer("evaluate m 'my costs.csv' --report exam.html")
    assert exam["per_class"]["Food"] == {"precision": 1, "recall": 1, "support": 100}
    assert {"rows", "top1", "top3", "macro_f1", "weighted_f1", "calibration_error", "auc"} <= exam.keys()
    assert answer("predict m 'my costs.csv' --out said.jsonl --top 1")["rows"] == 330
    filled = answer("fill 'my costs.csv' --model m --report fill.html")
    assert (filled["empty"], filled["out"], filled["run"]) == (30, "my costs.filled.csv", None)
    assert answer("undo 'my costs.filled.csv' --out back.csv") == {
        "out": "back.csv",
        "restored": filled["filled"],
        "kept": 0,
    }
    assert len(list(Path().glob("*.html"))) == 4


def test_the_commands_that_it_names_next_run():
    line, said = "inspect 'my costs.csv' --target category", []
    for _ in range(3):
        result = run(line)
        assert result.exit_code == 0, result.stderr
        said.append(result.stdout)
        line = result.stderr.rpartition(": sortwell ")[2]
    assert "estimated" in said[1]
    assert "Restored" in said[2]


def test_the_demo_is_marked_synthetic_and_keeps_an_earlier_one():
    assert "synthetic" in run("demo").stdout
    shown = answer("demo")
    assert shown["model"]["classes"] >= 100
    assert shown["filled"] > shown["empty"] / 2
    assert Path(shown["report"]).parent.name == "sortwell-demo-2"
    assert "generated" in Path(shown["report"]).read_text().lower()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fill 'my costs.csv' --target categry", "Did you mean 'category'"),
        ("fill 'my costs.csv'", "--target"),
        ("fill nowhere.csv --target category", "Cannot read nowhere.csv"),
        ("fill 'my costs.csv' --target amount", "classes buckets"),
        ("fill 'my costs.csv' --target category --out 'my costs.csv'", "never overwritten"),
        ("fill 'my costs.csv' --target category --out a/b.csv", "does not exist"),
        ("fill 'my costs.csv' --target category --out b.doc", ".csv"),
        ("fill 'my costs.csv' --target category --report 'my costs.csv'", ".html"),
        ("fill 'my costs.csv' --target category --precision 95", "such as 0.95"),
        ("fill ragged.csv --target category", "ine 3"),
        ("predict 'my costs.csv' ragged.csv --out b.csv", "not a sortwell model"),
        ("undo 'my costs.csv' --out b.csv", "no fill to undo"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(line, message):
    Path("ragged.csv").write_text("memo,category\nbus,Travel\nsoup, hot,Food\ntea,Food\nink,\n")
    before, result = files(), run(line)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert files() == before


def test_a_label_cannot_steer_the_terminal():
    Path("odd.csv").write_text("a,b\nx,\x1b[2Jred\ny,blue\n")
    assert "\\x1b[2Jred" in run("inspect odd.csv --target b").stdout


def test_shows_progress_on_a_terminal():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "sortwell", "fill", "my costs.csv", "--target", "category", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                screen += more
        assert json.load(process.stdout)["empty"] == 30
    assert b"Finding features" in screen


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["fill", "--help"], {"numba", "numpy", "polars"}),
        (["fill", "my costs.csv", "--target=category"], {"sklearn", "pandas", "matplotlib"}),
    ],
)
def test_imports_only_what_it_needs(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "sortwell", *arguments], capture_output=True, text=True, check=True
    )
    assert not unwanted & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "Run `make docs`."


def test_compare_explain_and_check_speak_to_people_and_programs():
    assert (
        "NOT met"
        in run("train 'my costs.csv' --target category --out m --columns amount --good-enough top1=0.9").stdout
    )
    run("train 'my costs.csv' --target category --out m")
    for line, key, words in [
        ("compare 'my costs.csv' --target category", "steps", "may be noise"),
        ("explain m", "features", "Importance: memo"),
        ("explain m 'my costs.csv' --row 4", "explanations", "suggests  Travel"),
        ("check 'my costs.csv' --target category", "rows", "0 look wrong"),
    ]:
        assert answer(line)[key]
        assert words in run(line).stdout


def test_classes_and_similar_speak_to_people_and_programs():
    Path("edges.csv").write_text("a,b\n" + "".join(f"{n},{n + 1}\n" for n in range(30)))
    Path("paths.csv").write_text("p,lat,lon\nx>1,1,1\nx>2,2,2\ny>1,3,3\n")
    for line, key, words in [
        ("classes buckets 'my costs.csv' --column amount --count 3", "edges", "3 classes of 110 to 110"),
        ("classes tree paths.csv --target p --count 3", "std_before", "After: 3 classes of 1 to 1"),
        ("classes graph edges.csv --count 2", "cut", "3.3% of the edges"),
        ("classes points paths.csv --columns lat,lon --count 3", "centres", "region 3"),
        ("similar 'my costs.csv' --columns memo --text 'tram, ferry'", "matches", "tram"),
    ]:
        assert answer(line)[key]
        assert words in run(line).stdout
    following = run("classes buckets 'my costs.csv' --column amount --count 3 --out b.csv").stderr
    assert run(following.removeprefix("Next: sortwell ")).exit_code == 0
    said = run("evaluate classes.sortwell b.csv --bands low:10,high").stdout
    assert "own classes" in said
    assert "The edge 10 falls inside" in said


def test_select_groups_and_recommend_speak_to_people_and_programs(shop_events, branches):
    for name, frame in zip(("events", "items", "branches"), (*shop_events(40)[:2], branches()), strict=True):
        frame.write_csv(f"{name}.csv")
    for line, key, words in [
        ("select branches.csv --target buys --k 2", "features", "relevance, bits"),
        ("train branches.csv --target buys --by branch --effort fast --out m", "groups", "3 of 5 groups"),
        ("recommend events.csv --items items.csv --evaluate-from 2024-10-01", "evaluation", "nDCG"),
    ]:
        assert answer(line)[key]
        assert words in run(line).stdout


def test_a_filled_file_needs_neither_its_target_nor_a_name_to_be_undone_to():
    first = answer("fill 'my costs.csv' -t category -o f.csv --precision 90%")
    again = answer("fill f.csv -o g.csv")
    assert (first["precision"], again["filled_before"]) == (0.9, first["filled"])
    assert answer("undo f.csv") == {"out": "f.undone.csv", "restored": first["filled"], "kept": 0}
    assert "undone before" in run("undo f.undone.csv").stdout


@pytest.mark.parametrize("command", ["inspect", "compare", "check", "train --out m", "fill"])
def test_a_report_replaces_only_a_report(command):
    Path("mine.html").write_text("<title>Mine</title>")
    line = f"{command} 'my costs.csv' --target category --report mine.html"
    before, refused = files(), run(line)
    assert (refused.exit_code, "--overwrite" in refused.stderr, files()) == (2, True, before)
    assert run(f"{line} --overwrite").exit_code == 0
    Path("my costs.filled.csv").unlink(missing_ok=True)
    assert run(line).exit_code == 0


def test_select_writes_its_picks():
    picked = answer("select 'my costs.csv' -t category --k 3 -o picks.csv")["features"]
    assert [line.split(",")[0] for line in Path("picks.csv").read_text().split("\n")[1:-1]] == [
        each["name"] for each in picked
    ]


def test_a_lone_label_that_is_nearly_another_is_named():
    with Path("my costs.csv").open("a") as file:
        file.write("bus and tram,3.00,Travell\n")
    assert "'Travell' for 'Travel'" in run("train 'my costs.csv' -t category -o m").stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [("fi", "plain,fill"), ("train x --effort s", "plain,standard"), ("fill my", "file,my"), ("fill x -o a", "file,a")],
)
def test_the_shell_completes_commands_choices_and_files(words, offered):
    asked = {"_SORTWELL_COMPLETE": "bash_complete", "COMP_WORDS": f"s {words}", "COMP_CWORD": str(len(words.split()))}
    assert CliRunner().invoke(main, env=asked, prog_name="sortwell").stdout.split() == [offered]

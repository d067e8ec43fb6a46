import signal
import time
from pathlib import Path

import polars as pl
import pytest

import sortwell
from sortwell.api.reviewing import review
from sortwell.reviewing.store import Changed


def decide(desk, label, who="ann", card=None, **how):
    card = card or desk.next_empty(who)["card"]
    desk.decide(who, card["row"], card["version"], label, **how)
    return card["row"]


def until(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("It never happened.")


@pytest.fixture(autouse=True)
def _table(expenses, _own_folder):
    expenses()[0].write_csv("t.csv", separator=";")


def test_a_decision_survives_a_kill_and_reaches_the_file(serve):
    before, running = Path("t.csv").read_text(), serve("t.csv", "--target", "category")
    card = running.client.post("/review/next", json={"reviewer": "ann"}).json()["card"]
    running.client.post("/review/decide", json={"reviewer": "ann", "label": "=Gifts; <b>", **card}).raise_for_status()
    running.stop(signal.SIGKILL)
    with Path("t.reviewed.csv.journal").open("a") as journal:
        journal.write('{"by": "ann", "chan')
    running = serve("t.csv", "--target", "category")
    assert running.client.get("/review/progress").json()["empty"] == 29
    with pytest.raises(sortwell.SortwellError, match="Another sortwell"), review("t.csv", "category", None):
        pass
    running.stop()
    lines = before.splitlines()
    lines[card["row"] + 1] += '"=Gifts; <b>"'
    assert (Path("t.reviewed.csv").read_text().splitlines(), Path("t.csv").read_text()) == (lines, before)


def test_two_reviewers_get_different_rows_and_never_overwrite_each_other():
    with review("t.csv", "category", None) as desk:
        ann, bob = (desk.next_empty(who)["card"] for who in ("ann", "bob"))
        assert ann["row"] != bob["row"]
        decide(desk, " food", "ann", ann)
        with pytest.raises(Changed):
            decide(desk, "Office", "bob", ann)
        decide(desk, "Travel", "bob", desk.card(ann["row"]))
        desk.take_back("ann")
    assert sortwell.read("t.reviewed.csv")["category"][ann["row"]] == "Travel"


def test_undo_skip_and_near_identical_rows(expenses):
    twins = pl.DataFrame({"memo": [f"Parking #{n}" for n in range(5)], "amount": list("12345"), "category": None})
    pl.concat([expenses()[0], twins], how="vertical_relaxed").write_csv("t.csv")
    with review("t.csv", "category", None) as desk:
        card = desk.next_empty("ann")["card"]
        assert (card["fields"]["memo"][:7], card["twins"]) == ("Parking", 4)
        decide(desk, "Travel", together=True)
        assert desk.progress()["empty"] == 30
        assert (desk.take_back("ann")["row"], desk.progress()["empty"]) == (card["row"], 35)
        desk.skip("ann", card["row"])
        assert desk.next_empty("ann")["card"]["row"] != card["row"]
        with pytest.raises(sortwell.SortwellError, match="needs a name"):
            decide(desk, "  ")


def test_a_changed_source_keeps_decisions_on_moved_rows_and_asks_again_about_edited_ones():
    with review("t.csv", "category", None) as desk:
        moved, edited = decide(desk, "Moved"), decide(desk, "Edited")
        card, frame = desk.next_empty("ann")["card"], sortwell.read("t.csv")
        frame.with_columns(frame["memo"].clone().scatter(edited, "another thing")).reverse().write_csv("t.csv")
        with pytest.raises(Changed):
            decide(desk, "Late", card=card)
    cells = sortwell.read("t.reviewed.csv")["category"].reverse()
    assert (cells[moved], cells[edited], cells.null_count()) == ("Moved", None, 29)


def test_a_file_that_someone_edited_is_not_overwritten():
    with review("t.csv", "category", None) as desk:
        decide(desk, "Food")
    Path("t.reviewed.csv").write_text("mine")
    with pytest.raises(sortwell.SortwellError, match="someone's work"), review("t.csv", "category", None):
        pass
    assert Path("t.reviewed.csv").read_text() == "mine"


def test_it_starts_with_no_labels_and_learns_in_the_background(expenses):
    frame, truth = expenses(0, 400)
    frame.drop("category").write_csv("t.csv")
    with review("t.csv", "category", None, add=True, precision=0.8) as desk:
        assert desk.next_empty("ann")["card"]["suggestions"] == []
        for _ in range(130):
            decide(desk, truth[desk.next_empty("ann")["card"]["row"]])
        until(lambda: desk.progress()["fillable"] > 150)
        card = desk.next_empty("ann")["card"]
        assert card["suggestions"][0]["label"] == truth[card["row"]] == card["similar"][0]["label"]
    assert sortwell.read("t.reviewed.csv")["category"].count() == 130


@pytest.mark.parametrize(("wrong_every", "verdict", "judged"), [(999, "met", 59), (2, "missed", 3)])
def test_an_audit_ends_when_the_sample_is_large_enough_and_can_undo_the_run(expenses, wrong_every, verdict, judged):
    done = sortwell.fill(expenses(300, 200)[0], "category", out="filled.csv")
    with review("filled.csv", "category", None, "out.csv") as desk:
        while (found := desk.next_to_audit("ann", None))["audit"]["verdict"] == "more":
            is_wrong = (found["audit"]["judged"] + 1) % wrong_every == 0
            decide(desk, None if is_wrong else found["card"]["given"]["label"], card=found["card"])
        audit = found["audit"]
        assert (audit["verdict"], audit["judged"] in (judged, judged + 1)) == (verdict, True)
        assert desk.undo_run("ann", audit["run"]) == done.filled - audit["judged"]
    written = sortwell.read("out.csv")
    assert (
        written["category"].count() == 300 + audit["right"] == 300 + (written["sortwell_status"] == "confirmed").sum()
    )


def test_the_check_tab_works_through_suspect_labels(expenses):
    frame = expenses()[0]
    frame.with_columns(frame["category"].scatter(7, "Food")).write_csv("t.csv")
    with review("t.csv", "category", None) as desk:
        card = until(lambda: desk.next_suspect("ann")["card"])
        assert (card["row"], card["given"]["label"], card["suggestions"][0]["label"]) == (7, "Food", "Travel")
        decide(desk, "Travel", card=card)
        assert desk.next_suspect("ann")["card"] is None


def test_taking_back_shows_the_suggestions_that_were_seen():
    with review("t.csv", "category", None) as desk:
        card = until(lambda: (card := desk.next_empty("ann")["card"])["suggestions"] and card)
        decide(desk, "Gifts", card=card)
        assert desk.take_back("ann")["suggestions"] == card["suggestions"]

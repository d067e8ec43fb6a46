import pytest

import sortwell
from sortwell.api.reviewing import review
from sortwell.reviewing.store import Changed


def cell(shop, row):
    return sortwell.read(shop.url, table="expenses")["category"][row]


def test_a_decision_is_a_persons_label_in_the_ledger_and_can_be_taken_back(shop):
    with review(shop.url, "category", None, table="expenses") as desk:
        desk.decide("ann", 301, desk.card(301)["version"], "Gifts")
        assert cell(shop, 301) == "Gifts"
        assert sortwell.read(shop.url, table="sortwell_ledger")["confirmed_by", "old_value"].rows() == [("ann", "  ")]
        assert "Gifts" in sortwell.train(shop.url, "category", table="expenses").labels
        desk.take_back("ann")
        assert cell(shop, 301) == "  "


@pytest.mark.parametrize("edit", ["category = 'Mine'", "memo = 'another thing'"])
def test_a_row_that_changed_meanwhile_is_shown_again(shop, edit):
    with review(shop.url, "category", None, table="expenses") as desk:
        seen = desk.card(310)
        shop.run(f"UPDATE expenses SET {edit} WHERE id = 311")
        with pytest.raises(Changed):
            desk.decide("ann", 310, seen["version"], "Food")
        assert cell(shop, 310) != "Food"
        again = desk.card(310)
        assert again["fields"]["memo"] == "another thing" or again["given"]["label"] == "Mine"
        desk.decide("ann", 310, again["version"], "Food")
        assert cell(shop, 310) == "Food"


def test_an_audit_confirms_and_clears_and_survives_a_restart(shop):
    done = sortwell.fill(shop.url, "category", table="expenses", apply=True)
    with review(shop.url, "category", None, table="expenses") as desk:
        for is_right in (True, False, True):
            card = desk.next_to_audit("ann", None)["card"]
            desk.decide("ann", card["row"], card["version"], card["given"]["label"] if is_right else None)
    with review(shop.url, "category", None, table="expenses") as desk:
        audit = desk.next_to_audit("bob", None)["audit"]
        assert (audit["run"], audit["judged"], audit["right"]) == (done.run, 3, 2)
        assert desk.undo_run("bob", done.run) == done.filled - 3
    assert sortwell.train(shop.url, "category", table="expenses").rows == 302

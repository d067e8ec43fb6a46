"""What a fill promises, in each database."""

import json
import uuid
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

import sortwell
from sortwell import SortwellError
from sortwell.cli import main

SERVERS = pytest.mark.parametrize("db", ["postgresql", "mysql"], indirect=True)


def fill(db, **options):
    return sortwell.fill(db.url, "category", **{"table": "expenses", "effort": "fast", **options})


def column(db, name="category", table="expenses"):
    return [value for (value,) in db.run(f"SELECT {name} FROM {table} ORDER BY id")]


def test_a_preview_changes_nothing(shop):
    before, preview = shop.dump(), fill(shop, report="report.html")
    assert (preview.empty, preview.filled, preview.run, preview.applied) == (30, 30, None, False)
    assert all(each["value"] == shop.truth[int(each["key"]["id"]) - 1] for each in preview.sample)
    assert (shop.dump(), shop.tables()) == (before, ["expenses"])
    page = Path("report.html").read_text()
    assert "would fill 30" in page
    assert "s3cret" not in page


def test_apply_fills_only_empty_cells_and_undo_restores_null_and_blank(shop, monkeypatch):
    monkeypatch.setattr("sortwell.filling.sql.writing._ROWS_AT_ONCE", 7)
    before, done = shop.dump(), fill(shop, apply=True)
    assert shop.dump() == [(*row[:3], truth) for row, truth in zip(before, shop.truth, strict=True)]
    (run,) = sortwell.runs(shop.url).runs
    assert (run["run"], run["filled"], run["model"], run["undone"]) == (done.run, 30, done.model.fingerprint, False)
    assert (fill(shop, apply=True).run, len(shop.ledger())) == (None, 30)
    undone = sortwell.undo(shop.url, run=done.run)
    assert (undone.restored, undone.kept, shop.dump()) == (30, 0, before)
    assert sortwell.undo(shop.url, run=done.run).restored == 0


def test_the_database_gets_the_same_fills_as_a_file(shop, expenses):
    from_file = sortwell.fill(expenses()[0], "category", effort="fast").table[300:]
    from_database = fill(shop).table
    assert from_database["new_value"].to_list() == from_file["category"].to_list()
    assert from_database["confidence"].to_list() == pytest.approx(from_file["sortwell_confidence"].to_list(), abs=2e-4)


def test_undo_keeps_a_change_even_of_letter_case_and_a_confirmed_cell(shop):
    run = fill(shop, apply=True).run
    shop.run(
        "UPDATE expenses SET category = LOWER(category) WHERE id = 310",
        "UPDATE sortwell_ledger SET confirmed_by = 'me' WHERE row_key = '311'",
        "DELETE FROM expenses WHERE id = 330",
    )
    assert sortwell.train(shop.url, "category", table="expenses", effort="fast").rows == 302
    undone = sortwell.undo(shop.url, run=run)
    assert (undone.restored, undone.kept) == (27, 3)
    assert column(shop)[308:312] == [None, "food", "Travel", None]


def test_what_was_undone_or_cleared_is_not_written_again(shop):
    run = fill(shop, apply=True).run
    shop.run("UPDATE expenses SET category = NULL WHERE id = 305")
    assert (fill(shop, apply=True).filled, column(shop)[304]) == (0, None)
    sortwell.undo(shop.url, run=run)
    again = fill(shop, apply=True)
    assert (again.filled, again.rejected) == (0, 30)
    assert fill(shop, apply=True, refill=True).filled == 30


def test_training_leaves_out_its_own_fills_through_views_and_queries(shop):
    fill(shop, apply=True)
    shop.run(
        "CREATE VIEW keyed AS SELECT id, memo, category AS kind FROM expenses",
        "CREATE VIEW keyless AS SELECT memo, kind FROM keyed",
        "CREATE TABLE other AS SELECT memo, category FROM expenses",
    )

    def learnt(target, **source):
        return sortwell.train(shop.url, target, effort="fast", **source).rows

    assert learnt("category", table="expenses") == learnt("kind", table="keyed") == 300
    assert learnt("category", query="SELECT * FROM expenses WHERE memo LIKE '%';") == 300
    assert learnt("category", table="other") == 330
    for source in ({"table": "keyless"}, {"query": "SELECT memo, kind FROM keyed"}):
        with pytest.raises(SortwellError, match="must include that table's key: id"):
            learnt("kind", **source)
    assert sortwell.inspect(shop.url, "category", table="expenses").labelled == 300


def test_trains_on_one_view_and_fills_from_another_that_lacks_the_target(shop):
    shop.run(
        "CREATE TABLE items (id INTEGER PRIMARY KEY, category VARCHAR(20))",
        "INSERT INTO items SELECT id, NULLIF(TRIM(category), '') FROM expenses",
        "CREATE VIEW known AS SELECT id, memo, i.category FROM items i JOIN expenses USING (id) WHERE i.category <> ''",
        "CREATE VIEW todo AS SELECT id, memo FROM items i JOIN expenses USING (id) WHERE i.category IS NULL",
    )
    model, before = sortwell.train(shop.url, "category", table="known"), shop.dump("items")
    with pytest.raises(SortwellError, match="--write-to"):
        sortwell.fill(shop.url, model=model, table="todo")
    done = sortwell.fill(shop.url, model=model, table="todo", write_to="items", key="id", apply=True)
    assert column(shop, table="items") == shop.truth
    sortwell.undo(shop.url, run=done.run)
    assert shop.dump("items") == before


def test_a_plan_writes_exactly_its_cells_where_nothing_has_changed(shop):
    fill(shop, plan="plan.jsonl")
    shop.run(
        "UPDATE expenses SET category = 'Gift' WHERE id = 303",
        "UPDATE expenses SET memo = UPPER(memo) WHERE id = 304",
        "INSERT INTO expenses VALUES (331, 'bus taxi tram', 3, NULL)",
    )
    done = sortwell.fill(shop.url, plan="plan.jsonl", apply=True)
    assert (done.filled, done.skipped) == (28, 2)
    assert column(shop)[300:] == [*shop.truth[300:302], "Gift", None, *shop.truth[304:], None]
    assert sortwell.fill(shop.url, plan="plan.jsonl", apply=True).filled == 0
    with pytest.raises(SortwellError, match="another --table"):
        sortwell.fill(shop.url, table="other", plan="plan.jsonl", apply=True)
    Path("plan.jsonl").write_text("".join(Path("plan.jsonl").read_text().splitlines(True)[:-1]))
    with pytest.raises(SortwellError, match="damaged"):
        sortwell.fill(shop.url, plan="plan.jsonl", apply=True)


@pytest.mark.parametrize("key", ["uuid", "long", "composite"])
def test_odd_names_keys_and_labels_come_back_exactly(db, expenses, key):
    table, target = '"My ""Table""; DROP 100%"', '"Kind\'s ? %s"'
    kind = {"uuid": "VARCHAR(36)" if db.kind == "sqlite" else "UUID", "long": "BIGINT", "composite": "VARCHAR(9)"}[key]
    unique = '"The Key", part' if key == "composite" else '"The Key"'
    db.run(f'CREATE TABLE {table} ("The Key" {kind}, part INT, memo TEXT, {target} VARCHAR(9), PRIMARY KEY ({unique}))')
    frame, truth = expenses()
    labels = {"Food": "007", "Travel": "a'b\"%\\", "Office": "😀, NULL"}
    keys = {"uuid": lambda at: str(uuid.UUID(int=at * 7**30, version=4)), "long": lambda at: 2**63 - 1 - at}
    rows = [
        {"k": keys.get(key, lambda at: f"00{at // 2}")(at), "p": at % 2, "m": memo, "c": labels.get(category)}
        for at, (memo, _, category) in enumerate(frame.rows())
    ]
    db.run(f"INSERT INTO {table} VALUES (:k, :p, :m, :c)", rows=rows)
    before = db.dump(table)
    done = sortwell.fill(db.url, "kind's ? %s", table='My "Table"; DROP 100%', apply=True)
    expected = {(str(row["k"]), row["p"]): labels[kind] for row, kind in zip(rows, truth, strict=True)}
    assert {(str(row[0]), row[1]): row[3] for row in db.dump(table)} == expected
    assert "The Key" in done.model.left_out or key == "composite"
    sortwell.undo(db.url, run=done.run)
    assert db.dump(table) == before


def test_a_foreign_key_is_filled_with_its_numbers_and_shown_by_its_names(shop):
    shop.run(
        "CREATE TABLE kinds (id INTEGER PRIMARY KEY, name VARCHAR(20))",
        "INSERT INTO kinds VALUES (0, 'Food'), (7, 'Travel'), (12, 'Office')",
        "CREATE TABLE items (id INT PRIMARY KEY, memo TEXT, kind INT, FOREIGN KEY (kind) REFERENCES kinds (id))",
        "INSERT INTO items SELECT e.id, memo, k.id FROM expenses e LEFT JOIN kinds k ON name = category",
    )
    done = sortwell.fill(shop.url, "kind", table="items", names="kinds.name", apply=True, report="report.html")
    assert column(shop, "kind", "items") == [{"Food": 0, "Travel": 7, "Office": 12}[kind] for kind in shop.truth]
    assert {each["name"] for each in done.sample} <= {"Food", "Travel", "Office"}
    assert "Travel (7)" in Path("report.html").read_text()
    sortwell.undo(shop.url, run=done.run)
    assert column(shop, "kind", "items")[300:] == [None] * 30


@SERVERS
def test_an_enum_is_filled_and_a_label_that_it_lacks_changes_nothing(shop, expenses):
    values = "('Food', 'Travel', 'Office')"
    shop.run("UPDATE expenses SET category = NULL WHERE id > 300")
    if shop.kind == "mysql":
        shop.run(f"ALTER TABLE expenses MODIFY category ENUM{values}")
    else:
        shop.run(f"CREATE TYPE k AS ENUM {values}", "ALTER TABLE expenses ALTER category TYPE k USING category::k")
    before = shop.dump()
    for wrong in ("Meals", "food"):
        model = sortwell.train(expenses()[0].with_columns(pl.col("category").replace("Food", wrong)), "category")
        with pytest.raises(SortwellError, match="Nothing was changed"):
            sortwell.fill(shop.url, model=model, table="expenses", apply=True)
        assert (shop.dump(), shop.ledger()) == (before, [])
    fill(shop, apply=True)
    assert column(shop) == shop.truth


def test_without_a_unique_key_it_reads_but_refuses_to_write(shop):
    shop.run("CREATE TABLE loose AS SELECT * FROM expenses")
    assert fill(shop, table="loose", out="filled.csv").filled == 30
    for key, cause in (((), "no primary key"), ("id", "no unique index on id")):
        with pytest.raises(SortwellError, match=cause):
            fill(shop, table="loose", key=key, apply=True)
    shop.run("CREATE UNIQUE INDEX one ON loose (id)")
    assert fill(shop, table="loose", key="id", apply=True).filled == 30


def test_the_preview_names_update_triggers(shop):
    body = {"sqlite": "BEGIN SELECT 1; END", "mysql": "SET @n = 1"}.get(shop.kind)
    body = body or "EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    shop.run(f"CREATE TRIGGER audit BEFORE UPDATE ON expenses FOR EACH ROW {body}")
    assert fill(shop).triggers == ["audit"]


def test_suggestions_go_to_a_table_that_only_sortwell_made(shop):
    before = shop.dump()
    for _ in range(2):
        fill(shop, suggestions_to="hints")
    hints = shop.run("SELECT id, prediction_1, probability_1 + probability_2 + probability_3 FROM hints ORDER BY id")
    assert hints == [(at + 1, shop.truth[at], pytest.approx(1)) for at in range(300, 330)]
    with pytest.raises(SortwellError, match="never replaced"):
        fill(shop, suggestions_to="expenses")
    assert shop.dump() == before


@SERVERS
def test_a_table_and_a_ledger_in_another_schema(shop):
    schema = f"other_{shop.url.rpartition('/')[2]}"
    shop.run(f"CREATE SCHEMA {schema}", f"CREATE TABLE {schema}.items AS SELECT * FROM expenses")
    shop.run(f"ALTER TABLE {schema}.items ADD PRIMARY KEY (id)")
    done = fill(shop, table=f"{schema}.items", ledger=f"{schema}.fills", apply=True)
    assert (column(shop, table=f"{schema}.items"), shop.tables()) == (shop.truth, ["expenses"])
    assert sortwell.train(shop.url, "category", table=f"{schema}.items").rows == 300
    assert sortwell.undo(shop.url, run=done.run, ledger=f"{schema}.fills").restored == 30
    done = fill(shop, ledger=f"{schema}.fills", apply=True)
    assert sortwell.train(shop.url, "category", table="expenses").rows == 300
    assert sortwell.undo(shop.url, run=done.run).restored == 30


def test_the_commands_work_end_to_end_and_never_show_the_password(shop):
    def run(*words):
        done = CliRunner().invoke(main, words)
        assert done.exit_code == 0, done.output
        assert "s3cret" not in done.output
        return done.stdout

    source = shop.url, "--table", "expenses"
    assert "330 rows" in run("inspect", *source, "--target", "category")
    run("train", *source, "--target", "category", "--out", "model")
    assert b"s3cret" not in Path("model").read_bytes()
    assert json.loads(run("evaluate", "model", *source, "--json"))["rows"] == 300
    run("predict", "model", *source, "--out", "predicted.parquet")
    assert pl.read_parquet("predicted.parquet")["prediction_1"].to_list() == shop.truth
    assert "Would fill 30 of 30" in run("fill", *source, "--model", "model", "--plan", "plan.jsonl")
    assert "s3cret" not in Path("plan.jsonl").read_text()
    done = json.loads(run("fill", shop.url, "--plan", "plan.jsonl", "--apply", "--json"))
    assert done["run"] in run("runs", shop.url)
    assert json.loads(run("undo", shop.url, "--run", done["run"], "--json"))["restored"] == 30


@pytest.mark.parametrize("db", ["postgresql"], indirect=True)
def test_types_of_the_users_own_and_a_label_too_long_for_its_column(shop):
    shop.run(
        "CREATE EXTENSION ltree",
        "CREATE DOMAIN short AS varchar(4)",
        "CREATE TABLE items (id ltree PRIMARY KEY, memo text, category varchar(5), other short)",
        "INSERT INTO items SELECT text2ltree('n.' || id), memo FROM expenses",
    )
    model = sortwell.train(shop.url, "category", table="expenses", columns="memo")
    with pytest.raises(SortwellError, match="too long"):
        sortwell.fill(shop.url, model=model, table="items", apply=True)
    shop.run("ALTER TABLE items ALTER category TYPE text")
    assert sortwell.fill(shop.url, model=model, table="items", apply=True).filled == 330

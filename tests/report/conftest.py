import html
import re

import polars as pl
import pytest

from sortwell.demo import catalogue
from sortwell.filling.files import FileFill
from sortwell.model.clock import Clock
from sortwell.model.examples import gather
from sortwell.model.training import carry_out, plan
from sortwell.options import FillOptions, LabelOptions, Settings
from sortwell.report.findings import Findings
from sortwell.tables import open_table


@pytest.fixture(scope="session")
def find():
    """Trains on a frame, and fills it too if a precision is given."""

    def find(frame, target, precision=None):
        table = open_table(frame)
        examples = gather(table, target, Settings())
        model, answers = carry_out(plan(examples, Clock()))
        outcome = None
        if precision:
            job = FileFill(table, target, model, LabelOptions(), FillOptions(precision=precision))
            job.settle(seen := job.look(table.read()))
            for batch in table.batches():
                job(batch)
            outcome = job.outcome
            outcome.advise(model.record, job.cutoff, seen.sample)
        return Findings("shop.csv", table.facts, model, model.quality, True, answers, examples.rows, outcome)

    return find


@pytest.fixture(scope="session")
def filled(find):
    return find(catalogue(rows=2400), "service_type", 0.9)


@pytest.fixture(scope="session")
def words():
    """What a reader sees of a page, or of one section."""

    def words(page, section=None):
        start = f'<section id="{section}"' if section else "<body"
        inside = re.search(f"{start}[^>]*>(.*?)</{'section' if section else 'body'}>", page, re.DOTALL)[1]
        return " ".join(html.unescape(re.sub("<[^>]*>", "", inside)).split())

    return words


@pytest.fixture(scope="session")
def awkward():
    """Markup, other scripts and unbreakable words wherever a user's text can be. The target is `<u>kind`."""
    labels = ["<script>alert(1)</script>", "理发 💇 $5 to $9", "W" * 200]
    texts = ["<img src=x> apple", "男士理发 洗剪吹", "pear " + "M" * 300]
    rows = range(120)
    return pl.DataFrame(
        {
            "<u>memo": [f"{texts[row % 3]} on day {row}" for row in rows],
            "<u>" + "S" * 100: [f'"><u>{row % 2}' for row in rows],
            "<u>price": [row % 7 * 1234567.5 for row in rows],
            "<u>when": [f"2024-{row % 12 + 1:02}-15" for row in rows],
            "<u>blank": [None] * len(rows),
            "<u>kind": [labels[0].upper(), *(labels[(row + (row % 10 == 0)) % 3] for row in rows[1:-9]), *[None] * 9],
        }
    )

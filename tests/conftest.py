import os
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import sortwell

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every system program, so a skip there hides a fault."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report


WORDS = {
    "Food": "bagel soup salad noodles sandwich pasta",
    "Travel": "bus train taxi ferry flight tram",
    "Office": "paper stapler toner desk folder envelope",
}


def _expenses(labelled=300, empty=30, seed=0):
    """A table that any model gets right. Its last `empty` rows lack their category, which `truth` holds."""
    chance = random.Random(seed)
    truth = [list(WORDS)[row % 3] for row in range(labelled + empty)]
    memos = [
        " ".join([*chance.sample(WORDS[kind].split(), 3), chance.choice(["for", "with", "and"])]) for kind in truth
    ]
    return pl.DataFrame(
        {
            "memo": memos,
            "amount": [f"{chance.uniform(1, 90):.2f}" for _ in truth],
            "category": truth[:labelled] + [None] * empty,
        }
    ), truth


@pytest.fixture(scope="session")
def expenses():
    return _expenses


@pytest.fixture(scope="session")
def model():
    return sortwell.train(_expenses(empty=0)[0], "category")


def _xor(rows=1500, seed=0):
    """No sum of one score for each column can learn this table."""
    random = np.random.default_rng(seed)
    age, hours = random.uniform(20, 60, rows).round(1), random.uniform(0, 80, rows).round(1)
    return pl.DataFrame({"age": age, "hours": hours, "kind": np.where((age > 40) ^ (hours > 40), "odd", "even")})


def _reviews(rows=2500, seed=0):
    """A fifth are bad. Each has one telling word among common ones, and a tenth of those words mislead."""
    random = np.random.default_rng(seed)
    bad = random.random(rows) < 0.2
    telling = np.where(
        bad ^ (random.random(rows) < 0.1),
        random.choice(["awful", "terrible", "returned", "shrank"], rows),
        random.choice(["lovely", "great", "kept", "fits"], rows),
    )
    common = [
        "the",
        "dress",
        "it",
        "was",
        "and",
        "i",
        "a",
        "top",
        "size",
        "colour",
        "with",
        "for",
        "this",
        "my",
        "in",
        "so",
        "when",
        "wore",
        "to",
        "work",
        "of",
        "on",
        "fabric",
        "hem",
    ]
    texts = [" ".join(random.permutation([word, *random.choice(common, 5)])) for word in telling]
    return pl.DataFrame({"review": texts, "verdict": np.where(bad, "bad", "good")})


def _shop(customers=240, seed=0, each=(12, 2)):
    """Colleagues share one of twelve themes. Odd customers have few events before the last of ten months."""
    random = np.random.default_rng(seed)
    themes = [
        "garden",
        "kitchen",
        "camping",
        "office",
        "music",
        "toy",
        "bath",
        "cycling",
        "pet",
        "craft",
        "party",
        "car",
    ]
    items = pl.DataFrame(
        {"item": [f"i{n}" for n in range(360)], "title": [f"{themes[n % 12]} thing {n}" for n in range(360)]}
    )
    rows = []
    for customer in range(customers):
        months = [*random.integers(1, 10, each[customer % 2]), 10, 10, 10]
        for month in months:
            theme = customer // 10 % 12 if random.random() < 0.6 else random.integers(12)
            day = f"2024-{month:02}-{random.integers(1, 28):02}"
            rows.append((f"c{customer}", f"i{theme + 12 * random.integers(30)}", day, "purchase"))
    people = pl.DataFrame(
        {"customer": [f"c{n}" for n in range(customers)], "firm": [f"f{n // 10}" for n in range(customers)]}
    )
    return pl.DataFrame(rows, ["customer", "item", "time", "event"], orient="row"), items, people


def _branches(rows=1500, seed=0):
    """Each branch goes by another of twelve columns. One branch is tiny, and one has a single class."""
    random = np.random.default_rng(seed)
    numbers, branch = random.normal(size=(rows, 12)).round(3), random.integers(0, 4, rows)
    buys = (numbers[np.arange(rows), branch] > 0) | (branch == 3)
    names = np.array(["north", "south", "east", "always"], object)[branch]
    names[:5] = "tiny"
    return pl.DataFrame(numbers, [f"x{n}" for n in range(12)]).with_columns(
        branch=pl.Series(names.tolist()), buys=np.where(buys, "yes", "no")
    )


@pytest.fixture(scope="session")
def shop_events():
    return _shop


@pytest.fixture(scope="session")
def branches():
    return _branches


@pytest.fixture(scope="session")
def xor():
    return _xor


@pytest.fixture(scope="session")
def reviews():
    return _reviews


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

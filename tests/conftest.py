import os
import random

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


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

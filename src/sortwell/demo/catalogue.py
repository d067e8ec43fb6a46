"""A generated booking catalogue: services as their owners would type them, a third without a type."""

import math
import random
import tomllib
from importlib.resources import files
from typing import Any

import polars as pl

SCHEMA = {
    "id": pl.Int64,
    "service": pl.String,
    "price": pl.Float64,
    "duration": pl.Int64,
    "venue_description": pl.String,
    "venue_type": pl.String,
    "service_type": pl.String,
}


def catalogue(rows: int = 6000, seed: int = 0) -> pl.DataFrame:
    """Synthetic bookable services, with `service_type` null in a third of the rows. A seed fixes the table.

    >>> catalogue(rows=300)["service_type"].null_count()
    100
    """
    words = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
    # Each service's share of its venue falls with its rank, and the last few fall faster: a long tail.
    weights = {
        (venue, kind): about["share"] * (1 - (rank - 1) / len(about["services"])) ** 1.3 / rank**0.8
        for venue, about in words["venues"].items()
        for rank, kind in enumerate(about["services"], 1)
    }
    chance = random.Random(seed)
    drawn = chance.choices(list(weights), list(weights.values()), k=rows)
    empty = set(chance.sample(range(rows), rows // 3))
    records = [
        (10001 + row, *_listing(chance, words, venue, kind), None if row in empty else kind)
        for row, (venue, kind) in enumerate(drawn)
    ]
    return pl.DataFrame(records, schema=SCHEMA, orient="row")


def _listing(
    chance: random.Random, words: dict[str, Any], venue: str, kind: str
) -> tuple[str, float | None, int | None, str | None, str]:
    """The service text, price, duration, venue description and venue type of one row."""

    def one(of: str) -> str:
        return chance.choice(of.split("|"))

    about = words["venues"][venue]
    usual_price, usual_minutes, wordings = about["services"][kind]
    parts = [one(words["vague"] if chance.random() < 0.06 else wordings)]
    if chance.random() < 0.25:
        parts.insert(0, one(words["before"]))
    if chance.random() < 0.4:
        parts.append(one(about["extras"]))
    if chance.random() < 0.15:
        parts.append(one(words["after"]))
    if chance.random() < 0.08:
        venue = about["neighbour"]
    description = f"{one(words['openings'])} {one(words['venues'][venue]['called'])} {one(words['endings'])}"
    price = math.ceil(usual_price * chance.lognormvariate(0, 0.25)) - chance.choice([0, 0, 0, 0.5, 0.01])
    minutes = 5 * math.ceil(usual_minutes * chance.lognormvariate(0, 0.2) / 5)
    return (
        _as_typed(chance, " ".join(parts)),
        round(price, 2) if chance.random() > 0.03 else None,
        minutes if chance.random() > 0.05 else None,
        description if chance.random() > 0.1 else None,
        venue,
    )


def _as_typed(chance: random.Random, text: str) -> str:
    """The text in somebody's letter case, now and then with a letter dropped, doubled, swapped or mistaken."""
    if chance.random() < 0.15:
        at = chance.randrange(1, len(text) - 1)
        first, second = text[at], text[at + 1]
        slip = chance.choice([second, first * 2 + second, second + first, chance.choice("aeiounrst") + second])
        text = text[:at] + slip + text[at + 2 :]
    return chance.choices([text[0].upper() + text[1:], text.title(), text.lower(), text.upper()], [5, 3, 2, 1])[0]

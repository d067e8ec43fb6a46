"""Generated tables. They measure size and shape, and say little of quality."""

import numpy as np
import polars as pl

LATIN, CYRILLIC = "abcdefghiklmnoprstuvy", "абвгдежзиклмнопрстуя"
HINDI = [letter + sign for letter in "कगचजतदनपबमरलसह" for sign in ("", "ा", "ि", "ु", "े")]
HAN = [chr(0x4E00 + 7 * at) for at in range(2_500)]


def texts(rows, seed, classes=1000, common=6, letters=LATIN, sizes=(3, 10), space=" "):
    """A price and a text a row, in classes of uneven size. Three words tell of the class, and `common` do not."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    letters = np.array(list(letters))
    words = pl.Series(["".join(fixed.choice(letters, size)) for size in fixed.integers(*sizes, 100_000)])
    labels = (classes * random.random(rows) ** 2).astype(int)
    own = [
        fixed.integers(0, 20_000, (classes, 40))[labels, (40 * random.random(rows) ** 2).astype(int)] for _ in range(3)
    ]
    others = [(100_000 ** random.random(rows)).astype(int) - 1 for _ in range(common)]
    text = pl.concat_str([words.gather(each).alias(str(at)) for at, each in enumerate(others + own)], separator=space)
    return pl.select(
        text=text, price=random.lognormal(labels % 5).round(2), kind="c" + pl.lit(pl.Series(labels).cast(str))
    )


def blanked(frame):
    return frame.with_columns(pl.when(pl.int_range(pl.len()) % 5 > 0).then("kind"))


def wide(rows, seed, numbers=450, categories=50):
    """Ten classes, of which each tenth column tells a little."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    labels, width = random.integers(0, 10, rows), numbers + categories
    values = (
        random.normal(size=(rows, width)) + (fixed.normal(size=(10, width)) * (np.arange(width) % 10 == 0))[labels] / 3
    )
    columns = {f"n{at}": values[:, at].round(3) for at in range(numbers)}
    columns |= {
        f"k{at}": np.array(list("abc"))[values[:, at].clip(-1, 1).round().astype(int)] for at in range(numbers, width)
    }
    return pl.DataFrame(columns | {"kind": [f"c{label}" for label in labels]})


def shop(customers):
    """Events, items and customers: 1,000 items in 50 themes, and 20 events a customer."""
    random, rows = np.random.default_rng(0), 20 * customers
    who = random.integers(0, customers, rows)
    theme = np.where(random.random(rows) < 0.6, who // 10 % 50, random.integers(0, 50, rows))
    day = pl.Series(np.datetime64("2024-01-01") + random.integers(0, 360, rows))
    return (
        pl.DataFrame({"customer": who, "item": theme + 50 * random.integers(0, 20, rows), "time": day}),
        pl.DataFrame({"item": range(1000), "title": [f"theme{n % 50} sort{n % 7}" for n in range(1000)]}),
        pl.DataFrame({"customer": range(customers), "firm": np.arange(customers) // 10}),
    )


def network(edges):
    """Five edges a node, most of them between near numbers."""
    random, nodes = np.random.default_rng(0), edges // 5
    a = (nodes * random.random(edges) ** 2).astype(int)
    return pl.DataFrame({"a": a, "b": (a + random.standard_cauchy(edges) * nodes * 0.015).astype(int) % nodes})


def hierarchy(nodes, rows):
    """The nodes, and rows that each name one."""
    random = np.random.default_rng(0)
    parents = pl.Series((np.arange(nodes) * random.random(nodes)).astype(int)).scatter(0, None)
    return pl.DataFrame({"node": range(nodes), "parent": parents}), pl.DataFrame({"x": random.integers(0, nodes, rows)})


def places(rows):
    """Points around thirty towns of uneven size."""
    random = np.random.default_rng(0)
    points = random.normal(size=(30, 2))[(30 * random.random(rows) ** 2).astype(int)] + random.normal(0, 0.2, (rows, 2))
    return pl.DataFrame({"lat": (48 + points[:, 0]).round(5), "lon": (9 + points[:, 1]).round(5)})

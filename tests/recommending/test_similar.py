from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sortwell
from sortwell.features.nearest import Nearest
from sortwell.native import Matrix

FILMS = pl.DataFrame(
    [
        ("Moon", "A lonely astronaut mines the moon.", 2009),
        ("Apollo", "Astronauts fly to the moon, and back!", 1995),
        ("Jaws", "A shark hunts swimmers.", 1975),
        ("Meg", "The giant shark hunts again.", 2018),
        ("Blank", None, None),
        ("Twin", "A quiet drama.", 1990),
        ("Twin", "A quiet drama.", 2020),
    ],
    ["title", "plot", "year"],
    orient="row",
)


@given(st.integers(0, 99), st.sampled_from([0.03, 0.1, 0.6]), st.integers(1, 12))
def test_both_searches_match_the_plain_product(seed, density, top):
    random = np.random.default_rng(seed)
    array = random.integers(1, 4, (150, 90)) * (random.random((150, 90)) < density * random.random(90) * 2)
    every = Matrix.of_dense(array)
    nearest = Nearest.of(every.where(every.values > 0))
    matches, scores = nearest(nearest.rows, top, np.arange(150))
    unit = array / np.maximum(np.linalg.norm(array, axis=1, keepdims=True), 1e-9)
    cosines = unit @ unit.T * (1 - np.eye(150))
    assert np.allclose(scores, -np.sort(-cosines)[:, :top], atol=1e-5)
    assert np.allclose(scores, np.take_along_axis(cosines, matches, 1) * (matches >= 0), atol=1e-5)


def test_by_key_by_text_and_for_every_row():
    first = sortwell.similar(FILMS, "plot", "title", to="jaws").matches[0]
    assert (first["key"], first["shared"]) == ("Meg", "shark, hunts")
    assert [each["key"] for each in sortwell.similar(FILMS, "plot", "title", text="Mining astronauts").matches] == [
        "Moon",
        "Apollo",
    ]
    every = sortwell.similar(FILMS, "plot", top=2, out="o.csv").table
    assert pl.read_csv("o.csv").columns == ["key", "rank", "match", "score", "shared"]
    assert not (every["key"] == every["match"]).any()
    assert "4" not in [*every["key"], *every["match"]]
    assert every.filter(key="5").row(0)[:4] == ("5", 1, "6", pytest.approx(1))


def test_numbers_count_by_their_buckets():
    found = sortwell.similar(FILMS, "year", "title", to="Meg").matches[0]
    assert (found["key"], found["shared"]) == ("Twin", "year 2018 or more")


def test_an_index_serves_alone_and_follows_its_table(monkeypatch):
    FILMS.write_csv("f.csv")
    first = sortwell.similar("f.csv", "plot", "title", to="Moon", index="i")
    with monkeypatch.context() as patch:
        patch.setattr("sortwell.api.similar._build", None)
        assert sortwell.similar("f.csv", "plot", "title", to="Moon", index="i").matches == first.matches
        assert sortwell.similar(index="i", to="Moon").matches == sortwell.similar(index=first.index, to="Moon").matches
    Path("f.csv").write_text(Path("f.csv").read_text() + "Luna,A lonely astronaut mines the moon,1\n")
    assert sortwell.similar("f.csv", "plot", "title", to="Moon", index="i").matches[0]["key"] == "Luna"
    Path("notes").write_text("mine")
    with pytest.raises(sortwell.SortwellError, match="already exists"):
        sortwell.similar("f.csv", "plot", index="notes")


def test_embeddings_match_meanings():
    found = sortwell.similar(FILMS, "plot", "title", text="ocean predator", embeddings=True, index="i", top=2)
    assert {each["key"] for each in found.matches} == {"Jaws", "Meg"}
    assert sortwell.similar(index="i", top=1).table.filter(key="Moon")["match"][0] == "Apollo"


@pytest.mark.parametrize(("key", "words"), [("Apolo", "Did you mean 'Apollo'"), ("Twin", "2 rows: 5, 6")])
def test_an_unknown_or_ambiguous_key_is_named(key, words):
    with pytest.raises(sortwell.SortwellError, match=words):
        sortwell.similar(FILMS, "plot", "title", to=key)


def test_an_empty_column_is_named():
    with pytest.raises(sortwell.SortwellError, match="every cell of 'plot' is empty"):
        sortwell.similar(FILMS.filter(title="Blank"), "plot")

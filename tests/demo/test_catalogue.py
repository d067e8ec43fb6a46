import polars as pl

from sortwell.demo import catalogue


def test_a_third_of_the_types_are_empty():
    table = catalogue()
    assert table.columns == ["id", "service", "price", "duration", "venue_description", "venue_type", "service_type"]
    assert (table.height, table["id"].n_unique(), table["service_type"].null_count()) == (6000, 6000, 2000)


def test_there_are_many_types_and_a_long_tail():
    sizes = catalogue()["service_type"].drop_nulls().value_counts()["count"]
    assert len(sizes) >= 100
    assert (sizes <= 2).sum() >= 3
    assert sizes.max() > 150


def test_some_wordings_belong_to_several_types():
    vague = catalogue().filter(pl.col("service").str.to_lowercase() == "consultation")
    assert vague["service_type"].drop_nulls().n_unique() > 3


def test_the_seed_fixes_the_table():
    assert catalogue(200, seed=1).equals(catalogue(200, seed=1))
    assert not catalogue(200, seed=1).equals(catalogue(200, seed=2))

import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import sortwell
from sortwell.features import embeddings

THINGS = {
    "animal": "dog cat horse cow sheep goat pig rabbit lion tiger bear wolf fox deer zebra camel monkey otter",
    "fruit": "apple pear plum cherry peach mango banana grape lemon melon apricot kiwi papaya lime fig guava",
    "city": "paris london berlin madrid rome vienna prague lisbon dublin oslo athens warsaw tokyo cairo lima sydney",
}
FRAMES = "{}", "the {}", "about {}", "{} please", "look: {}", "I like {}", "my {}", "{} today", "one {}"


@pytest.fixture(scope="module")
def things():
    rows = [(each.format(word), word, kind) for kind in THINGS for word in THINGS[kind].split() for each in FRAMES]
    return pl.DataFrame(rows, ["text", "word", "kind"], orient="row")


def train(things, **options):
    return sortwell.train(things, "kind", columns="text", split_by="word", **options)


def test_best_knows_words_that_it_never_saw(things):
    model = train(things, effort="best", out="m")
    assert model.encoder == embeddings.DEFAULT_ENCODER
    assert model.top1 > 0.9 > 0.7 > train(things).top1
    said = sortwell.load("m").predict({"text": ["a giraffe", "some strawberries", "Budapest"]})
    assert said["prediction_1"].to_list() == ["animal", "fruit", "city"]
    why = sortwell.explain(model, {"text": "a giraffe"}).explanations[0]
    assert why["for"][0]["name"] == "(the meaning of text)"
    assert why["base"] + sum(why["contributions"].values()) == pytest.approx(why["score"], rel=1e-3)


def test_a_folder_works_offline_may_move_and_is_pinned(things, monkeypatch):
    Path("encoder").mkdir()
    for file in embeddings._files(embeddings.DEFAULT_ENCODER):
        shutil.copy(file, "encoder")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    expected = train(things, embeddings="encoder", out="m").predict(things)
    Path("encoder").rename("moved")
    assert sortwell.predict("m", things, embeddings="moved").table.equals(expected)
    Path("moved").rename("changed")
    with Path("changed/tokenizer.json").open("a") as file:
        file.write("\n")
    with pytest.raises(sortwell.SortwellError, match="another encoder"):
        sortwell.load("m", embeddings="changed")


def test_a_vector_does_not_depend_on_its_batch():
    encode, texts = embeddings.open_encoder(embeddings.DEFAULT_ENCODER), ["a dog", "", "a cat", "long " * 5000, "a dog"]
    assert np.allclose(encode(texts), np.vstack([encode([text]) for text in texts]), atol=1e-6)
    assert np.allclose(np.linalg.norm(encode(texts), axis=1), 1)


def test_an_encoder_that_cannot_be_had_is_named_before_training(things, monkeypatch):
    monkeypatch.setattr("sortwell.model.training.Job", None)
    Path("empty").mkdir()
    for name, words in {"empty": "needs tokenizer.json", "./no/such/folder": "cannot be fetched"}.items():
        with pytest.raises(sortwell.SortwellError, match=words):
            train(things, embeddings=name)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(sortwell.SortwellError, match="Install the embeddings extra"):
        train(things, embeddings="another")

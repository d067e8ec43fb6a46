import json
import shutil
from pathlib import Path

import pytest

import sortwell
from sortwell.model.archive import FORMAT_VERSION

FOLDERS = sorted(Path(__file__).parent.glob("version*"))


def test_this_version_has_its_folder():
    assert FOLDERS[-1].name == f"version{FORMAT_VERSION}", "Run tests/released/make.py."


@pytest.mark.parametrize(
    "path", [path for each in FOLDERS for path in sorted(each.glob("*.sortwell"))], ids=lambda path: path.stem
)
def test_a_released_model_answers_as_it_did(path):
    expected, model = json.loads(path.with_name("expected.json").read_text())[path.stem], sortwell.load(path)
    assert (model.learner, model.top1) == (expected["learner"], expected["top1"])
    assert model.predict(expected["rows"], 1).to_dicts() == [pytest.approx(row, abs=2e-3) for row in expected["said"]]
    assert len(sortwell.explain(model, expected["rows"]).explanations) == len(expected["rows"])
    assert list(sortwell.explain(model).features) == model.labels


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_ledger_is_read_and_undone(folder):
    url = f"sqlite:///{shutil.copy(folder / 'shop.db', 'shop.db')}"
    (run,) = sortwell.runs(url).runs
    assert sortwell.train(url, "category", table="expenses").rows == 120
    assert sortwell.undo(url, run=run["run"]).restored == run["filled"] == 5
    assert sortwell.read(url, table="expenses")["category"].null_count() == 5

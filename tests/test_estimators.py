import doctest
import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortwell import Classifier, estimators


@parametrize_with_checks([Classifier(), Classifier(effort="fast", learner="logistic")])
def test_behaves_like_any_classifier(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame["memo"].to_list(),
        lambda frame: frame["memo"].to_numpy(),
        lambda frame: frame["memo"].to_pandas(),
        lambda frame: frame["memo", "amount"],
        lambda frame: frame["memo", "amount"].to_pandas(),
        lambda frame: frame["memo", "amount"].to_numpy(),
    ],
)
def test_takes_strings_frames_and_arrays(expenses, shape):
    frame, truth = expenses()
    fitted = pickle.loads(pickle.dumps(Classifier().fit(shape(frame[:300]), truth[:300])))
    assert fitted.predict(shape(frame[300:])).tolist() == truth[300:]


def test_a_list_of_few_short_strings_is_still_text():
    fitted = Classifier().fit(["red bus", "blue bus", "hot soup", "cold soup", None] * 20, [1, 1, 2, 2, 1] * 20)
    assert fitted.predict(["a soup", "green bus"]).tolist() == [2, 1]


def test_probabilities_of_many_classes_agree_with_the_top():
    texts, labels = [f"w{n % 40} x{n % 7} y{n}" for n in range(400)], np.arange(400) % 40
    fitted = Classifier(effort="fast").fit(texts, labels)
    probabilities, (best, chances) = fitted.predict_proba(texts), fitted.predict_top(texts)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.argmax(axis=1).tolist() == best[:, 0].tolist()
    assert np.take_along_axis(probabilities, best, 1) == pytest.approx(chances)


def test_works_in_a_grid_search(expenses):
    frame, truth = expenses(labelled=90, empty=0)
    assert GridSearchCV(Classifier(), {"ngrams": [1, 2]}, cv=2).fit(frame["memo"].to_list(), truth).best_score_ == 1


def test_the_example_in_its_docstring_runs():
    assert doctest.testmod(estimators) == (0, 3)

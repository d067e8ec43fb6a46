from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from sortwell.learners import rivals
from sortwell.learners.linear import Linear
from sortwell.learners.weights import LinearWeights
from sortwell.model.shortlist import shortlist
from sortwell.native import Matrix


def as_matrix(array):
    rows = sparse.csr_array(array)
    return Matrix(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data.astype("f4"), array.shape[1])


def as_array(matrix):
    return sparse.csr_array((matrix.values, matrix.columns, matrix.starts), (matrix.height, matrix.width)).toarray()


def problem(classes, rows=240, features=50):
    random = np.random.default_rng(classes)
    labels = np.arange(rows) % classes
    array = random.random((rows, features)) * (random.random((rows, features)) < 0.15)
    array[np.arange(rows), labels] += random.random(rows)
    array[7] = 0
    return array, labels, random.integers(0, 4, rows)


def exact(loss):
    return Linear(loss, cost=0.7, against=1, offset=0, push=-1e9, passes=300, damping=1, least_weight=0)


@pytest.mark.parametrize("classes", [2, 19])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("loss", "peer"), [("svm", partial(LinearSVC, C=0.7)), ("logistic", partial(LogisticRegression, alpha=1 / 0.7))]
)
def test_reaches_the_weights_of_scikit_learn(loss, peer, weighted, classes):
    array, labels, weights = problem(classes)
    weights = weights if weighted else None
    ours, _ = exact(loss).fit(as_matrix(array), labels, classes, np.arange(len(labels)), weights)
    solver = peer(fit_intercept=False, tol=1e-8, max_iter=10_000)
    theirs = [solver.fit(array, labels == label, sample_weight=weights).coef_[0].copy() for label in range(classes)]
    assert as_array(ours.weights) == pytest.approx(np.transpose(theirs), abs=2e-3)


def test_default_shortcuts_stay_near_the_optimum():
    array, labels, _ = problem(19)
    usual, rows = Linear.for_loss("svm"), np.arange(len(labels))

    def objective(learner):
        weights = as_array(learner.fit(as_matrix(array), labels, 19, rows)[0].weights)
        own = labels[:, None] == np.arange(19)
        losses = np.maximum(1 - np.where(own, 1, -1) * (array @ weights + usual.offset), 0) ** 2
        return (weights**2).sum() / 2 + usual.cost * (losses * np.where(own, 1, usual.against)).sum()

    assert objective(usual) < 1.1 * objective(replace(usual, passes=300, push=-1e9, least_weight=0))


def test_a_warm_start_reaches_the_same_weights():
    array, labels, _ = problem(19)
    matrix, rows, learner = as_matrix(array), np.arange(len(labels)), exact("svm")
    starts = [learner.fit(matrix, labels, 19, rows[rows % 2 == half])[1] for half in (0, 1)]
    warm, cold = (learner.fit(matrix, labels, 19, rows, start=start)[0] for start in (starts, ()))
    assert as_array(warm.weights) == pytest.approx(as_array(cold.weights), abs=1e-3)


@pytest.mark.parametrize("classes", [2, 16, 37, 150])
def test_scores_and_shortlist_match_a_matrix_product(classes):
    random = np.random.default_rng(0)
    array, _, _ = problem(2)
    weights = random.normal(size=(50, classes)) * (random.random((50, classes)) < np.linspace(0, 1, 50)[:, None] ** 3)
    scorer, rows, sizes = LinearWeights(as_matrix(weights), -1.5), np.arange(0, 240, 7), random.normal(size=classes)
    expected = array[rows] @ weights - 1.5
    assert scorer.scores(as_matrix(array), rows)[:, :classes] == pytest.approx(expected, abs=1e-5)

    listed = shortlist(
        lambda some: scorer.scores(as_matrix(array), some), scorer.offset, rows, min(6, classes), sizes, tilt=0.3
    )
    best = np.argsort(-(expected + 0.3 * sizes), axis=1)[:, :6]
    assert listed.classes.T.tolist() == best.tolist()
    assert pytest.approx(np.take_along_axis(expected, best, 1), abs=1e-5) == listed.scores.T
    assert listed.total == pytest.approx(expected.sum(axis=1), abs=1e-3)


def test_a_huge_model_keeps_its_largest_weights(monkeypatch):
    array, labels, _ = problem(19)
    matrix, rows = as_matrix(array), np.arange(len(labels))
    whole = as_array(Linear.for_loss("svm").fit(matrix, labels, 19, rows)[0].weights)
    monkeypatch.setattr("sortwell.learners.weights._MOST_WEIGHTS", 100)
    monkeypatch.setattr("sortwell.learners.weights._MOST_DENSE", 64)
    cut = Linear.for_loss("svm").fit(matrix, labels, 19, rows)[0]
    expected = np.where(np.abs(whole) >= np.sort(np.abs(whole), axis=None)[-100], whole, 0)
    assert np.array_equal(as_array(cut.weights), expected)
    assert cut.scores(matrix, rows)[:, :19] == pytest.approx(array @ expected + cut.offset, abs=1e-5)


def test_thousands_of_classes_learn_nearly_as_well_from_likely_rivals_as_from_all_rows(monkeypatch):
    random, classes = np.random.default_rng(0), 2_400
    labels = np.arange(6 * classes) % classes
    own = random.integers(0, 3_000, (classes, 5))[labels[:, None], random.integers(0, 5, (len(labels), 3))]
    words = np.hstack([own, (3_000 * random.random((len(labels), 4)) ** 3).astype(int)])
    rows = sparse.csr_array(
        (np.full(words.size, 0.38), words.ravel(), np.arange(len(labels) + 1) * 7), (len(labels), 4_000)
    )
    rows.sum_duplicates()
    matrix, learnt, held = Matrix.of_scipy(rows), np.arange(5 * classes), np.arange(5 * classes, 6 * classes)

    index = rivals.Rivals.among(matrix, learnt)
    twin = rows[learnt].tocsc()
    assert (index.starts.tolist(), index.postings.tolist()) == (twin.indptr.tolist(), twin.indices.tolist())

    def accuracy():
        weights, _ = Linear.for_loss("svm").fit(matrix, labels, classes, learnt)
        return np.mean(weights.scores(matrix, held).argmax(axis=1) == labels[held])

    quick = accuracy()
    monkeypatch.setattr(rivals, "LEAST_BLOCKS", classes)
    assert quick > 0.7
    assert quick > accuracy() - 0.01

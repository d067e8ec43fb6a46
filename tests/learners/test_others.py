import numpy as np
import pytest
from sklearn.svm import LinearSVC

from sortwell.features.quadratic import products
from sortwell.learners.bayes import Bayes
from sortwell.learners.landmarks import Landmarks
from sortwell.learners.trees import Trees
from sortwell.native import Matrix

RANDOM = np.random.default_rng(0)
POINTS = (RANDOM.normal(size=(200, 4)) / 2).astype(np.float32)
LABELS = (np.linalg.norm(POINTS, axis=1) > 0.8).astype(int) + (POINTS[:, 0] > 0.4)
ROWS = np.arange(200)


def test_landmarks_solve_the_same_problem_as_a_linear_svm_on_the_kernels_root(monkeypatch):
    monkeypatch.setattr("sortwell.learners.landmarks._OFFSET", 0.0)
    monkeypatch.setattr("sortwell.learners.landmarks._LEAST_STEP", 1e-5)
    near = (1 + 3 / 4 * ((POINTS[:, None] - POINTS) ** 2).sum(axis=2)) ** -4.0
    root = np.linalg.cholesky(near + 1e-6 * np.eye(200))
    expected = LinearSVC(C=2, fit_intercept=False, tol=1e-7).fit(root, LABELS).decision_function(root)
    scorer, _ = Landmarks(3, cost=2, passes=100).fit(Matrix.of_dense(POINTS), LABELS, 3, ROWS)
    assert np.allclose(scorer.scores(Matrix.of_dense(POINTS), ROWS)[:, :3], expected, atol=0.02)


def test_too_many_rows_are_thinned_from_the_largest_classes(monkeypatch):
    monkeypatch.setattr("sortwell.learners.landmarks.MOST_ROWS", 40)
    scorer, _ = Landmarks(3).fit(Matrix.of_dense(POINTS), (ROWS < 5).astype(int), 2, ROWS)
    assert len(scorer.points) <= 40
    assert (scorer.weights.weights.dense()[:, 1] > 0).sum() == 5


def test_bayes_matches_its_formula():
    array = np.maximum(POINTS, 0)
    sums = np.array([array[label == LABELS].sum(axis=0) for label in range(3)])
    expected = np.log1p(sums / sums.sum(axis=1, keepdims=True) / ((sums.sum(axis=0) + 0.3) / sums.sum()))
    scorer, _ = Bayes().fit(Matrix.of_dense(array), LABELS, 3, ROWS)
    assert np.allclose(scorer.weights.dense().T, expected, atol=1e-5)
    assert np.allclose(scorer.plus(scorer, 2).weights.dense().T, 3 * expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_trees_stop_early_and_a_later_fit_takes_their_rounds(classes):
    matrix, noise = Matrix.of_dense(POINTS), RANDOM.integers(0, classes, 200)
    _, rounds = Trees().fit(matrix, noise, classes, ROWS)
    assert rounds < 50
    assert Trees().fit(matrix, noise, classes, ROWS, start=[6, 8])[1] == 7


def test_products_match_the_plain_outer_product():
    array = np.where(np.abs(POINTS) > 0.4, POINTS, 0).astype(np.float32)
    second, first = np.tril_indices(4)
    assert np.allclose(products(array, 0.5).dense(), 0.5 * array[:, first] * array[:, second])

"""The tools under test, each behind one signature: `fit(inputs, labels)` gives a function from inputs to a top three.

The peers take the text columns joined, at fixed settings. Their imports are inside, so that a whole process pays only
for the one that it runs.
"""

import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl


def joined_text(inputs):
    """The peers have no use for columns of numbers."""

    def is_text(column):
        cells = column.drop_nulls()
        return cells.cast(pl.Float64, strict=False).null_count() >= 0.02 * len(cells)

    texts = inputs.select(column.fill_null("") for column in inputs if is_text(column))
    return texts.select(pl.concat_str(pl.all(), separator=" ")).to_series().to_list()


def tf_idf(*shapes):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    shapes = shapes or (("word", (1, 2), 2), ("char_wb", (2, 5), 2))
    return make_union(
        *(
            TfidfVectorizer(analyzer=unit, ngram_range=sizes, min_df=least, sublinear_tf=True)
            for unit, sizes, least in shapes
        )
    )


def scikit_learn(texts, labels, *shapes):
    from sklearn.svm import LinearSVC

    vectoriser = tf_idf(*shapes)
    svm = LinearSVC(C=0.5).fit(vectoriser.fit_transform(texts), labels)

    def top3(new):
        scores = svm.decision_function(vectoriser.transform(new))
        return svm.classes_[np.argsort(np.column_stack([scores, -scores]) if scores.ndim == 1 else -scores)[:, :3]]

    return top3


def scikit_learn_characters(texts, labels):
    """The stronger setting for Chinese."""
    return scikit_learn(texts, labels, ("char", (1, 2), 1))


def napkinxc(texts, labels):
    from napkinxc.models import PLT

    vectoriser = tf_idf()
    with tempfile.TemporaryDirectory() as folder:
        tree = PLT(folder, threads=2)
        tree.fit(vectoriser.fit_transform(texts).astype(np.float32), labels[:, None].tolist())
        tree.load()
    return lambda new: np.array(tree.predict(vectoriser.transform(new).astype(np.float32), top_k=3))


def fasttext(texts, labels):
    from fasttext import train_supervised

    def tidy(some):
        return [" ".join(re.findall(r"\w+", text.lower())) for text in some]

    settings = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "minn": 3, "maxn": 5, "dim": 64, "bucket": 500_000}
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"__label__{label} {text}\n" for label, text in zip(labels, tidy(texts), strict=True)]
        (path := Path(folder, "rows.txt")).write_text("".join(lines), encoding="utf-8")
        model = train_supervised(str(path), thread=2, verbose=0, **settings)
    return lambda new: np.array([[int(name[9:]) for name in row] for row in model.predict(tidy(new), k=3)[0]])


def neighbours(texts):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    matrix = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32).fit_transform(texts)
    return sp_matmul_topn(matrix, matrix.T.tocsr(), top_n=11, sort=True, n_threads=2)


@contextmanager
def als():
    """implicit asks for one BLAS thread, since it runs threads of its own. The limit lasts for the `with` block."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield AlternatingLeastSquares(64, regularization=50, alpha=5, iterations=20, random_state=0)


def metis(ends, count):
    import pymetis
    from scipy.sparse import coo_array

    links = coo_array((np.ones(2 * len(ends)), (ends.ravel(), ends[:, ::-1].ravel()))).tocsr()
    return np.array(pymetis.part_graph(count, pymetis.CSRAdjacency(links.indptr, links.indices), recursive=False)[1])


PEERS = {"scikit-learn": scikit_learn, "fastText": fasttext, "napkinXC": napkinxc}

if __name__ == "__main__":
    # A peer's whole process: start, read a table whose target is last, and fit.
    table = pl.read_csv(sys.argv[2], infer_schema=False)
    PEERS[sys.argv[1]](joined_text(table[:, :-1]), np.unique(table[:, -1].to_list(), return_inverse=True)[1])

"""Beyond the text sets' defaults: `best`, tables of numbers, rare positives, and finding wrong labels."""

import numpy as np
import polars as pl
from measuring import read, table, timed

import sortwell
from sortwell.model.choice import Curve

_TABLES = "adult", "letter", "wine_quality"


def _present(data, *names):
    return [name for name in names if (data / name).is_dir()]


def _trained(data, name, **options):
    train = read(data, name, "train")
    seconds, model = timed(lambda: sortwell.train(train, train.columns[-1], **options))
    return seconds, model, sortwell.evaluate(model, read(data, name, "test"))


def run_best(data, sets, _peers):
    def rows():
        for name in sets:
            seconds, model, exam = _trained(data, name, effort="best")
            figures = f"{100 * exam.top1:.1f}", f"{100 * exam.top3:.1f}", f"{exam.calibration_error:.3f}"
            yield name, *figures, f"{seconds:.0f}", model.learner

    table("`best`", ["Set", "Top-1 %", "Top-3 %", "Calibration error", "Seconds", "Learners"], rows())


def _boosted(kind, train, test):
    from sklearn.metrics import roc_auc_score

    whole = sortwell.read(pl.concat([train, test])[:, :-1], typed=True).to_pandas()
    whole = whole.astype(dict.fromkeys(whole.select_dtypes(exclude="number"), "category"))
    classes, labels = np.unique(train[:, -1].to_list(), return_inverse=True)
    seconds, peer = timed(kind.fit, whole[: len(train)], labels)
    chances, truth = peer.predict_proba(whole[len(train) :]), test[:, -1].to_numpy()
    auc = roc_auc_score(truth == classes[1], chances[:, 1]) if len(classes) == 2 else None
    return _cell(np.mean(classes[chances.argmax(axis=1)] == truth), auc, seconds)


def _cell(top1, auc, seconds):
    return f"{f'AUC {auc:.4f}' if auc else f'{100 * top1:.1f}'}, {seconds:.1f}"


def _tables(data):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from xgboost import XGBClassifier

    for name in _present(data, *_TABLES):
        ours = [_trained(data, name, effort=effort) for effort in ("fast", "fast", "standard")][1:]
        peers = HistGradientBoostingClassifier(random_state=0), XGBClassifier(enable_categorical=True)
        theirs = [_boosted(peer, read(data, name, "train"), read(data, name, "test")) for peer in peers]
        yield name, *(_cell(exam.top1, exam.auc, seconds) for seconds, _, exam in ours), *theirs, ours[1][1].learner


def _chance(model, rows):
    said, positive = model.predict(rows, top=1), model.labels[model.positive]
    return np.where(said["prediction_1"] == positive, said["probability_1"], 1 - said["probability_1"].to_numpy())


def _reviews(data):
    _, model, exam = _trained(data, "womens_clothing")
    test = read(data, "womens_clothing", "test")
    curve = Curve.of(_chance(model, test), (test[:, -1] == "bad").to_numpy())
    yield "womens_clothing: weighted F1", f"{exam.weighted_f1:.3f}"
    yield "Precision where 87% of its bad reviews are found", f"{curve.precision[curve.recall >= 0.87][0]:.1%}"
    bad = sortwell.evaluate(model, test, min_recall=0.87).per_class["bad"]
    yield "Recall and precision with `--min-recall 0.87`", f"{bad['recall']:.1%}, {bad['precision']:.1%}"
    steps = sortwell.compare(read(data, "womens_clothing", "train"), "verdict").steps
    yield (
        "Recall of bad reviews in `compare`",
        "; ".join(f"{step['name']} {step['per_class']['bad']['recall']:.0%}" for step in steps),
    )


def _rare(data):
    rich = pl.last().str.starts_with(">")
    train, test = (read(data, "adult", part).filter(~rich | (rich.cum_sum() % 35 == 0)) for part in ("train", "test"))
    means = [_chance(sortwell.train(train, "income", undersample=ratio), test).mean() for ratio in (1, 5, 20)]
    title = f"adult with {test.select(rich.mean()).item():.2%} positives: mean probability at `--undersample` 1, 5, 20"
    yield title, ", ".join(f"{mean:.2%}" for mean in means)


def _swapped(data):
    train, random = read(data, "banking77", "train"), np.random.default_rng(0)
    classes, labels = np.unique(train[:, -1].to_list(), return_inverse=True)
    swapped = random.choice(len(labels), len(labels) // 20, replace=False)
    labels[swapped] = (labels[swapped] + random.integers(1, len(classes), len(swapped))) % len(classes)
    found = sortwell.check(train.with_columns(category=pl.Series(classes[labels])), "category").table["row"][:500]
    yield "banking77 with 5% of labels swapped: of the top 500 from `check`", f"{np.isin(found, swapped).mean():.1%}"


def run(data, _sets, _peers):
    header = ["Set", "`fast`", "`standard`", "scikit-learn's boosting", "XGBoost", "`standard` chose"]
    table("Numbers and categories: top-1 % or AUC, seconds to fit", header, _tables(data))
    checks = {"womens_clothing": _reviews, "adult": _rare, "banking77": _swapped}
    rows = (row for name in _present(data, *checks) for row in checks[name](data))
    table("Two classes, and wrong labels", ["Measure", "Result"], rows)

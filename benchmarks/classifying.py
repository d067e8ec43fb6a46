"""Quality, fitting and prediction in a warm process, beside the peers."""

from dataclasses import dataclass
from statistics import geometric_mean, mean

import numpy as np
from measuring import medians, read, table, timed
from peers import PEERS, joined_text, scikit_learn_characters

import sortwell
from sortwell.model.quality import calibration_bins

EFFORTS = "fast", "standard"
_TOO_MANY_FOR_SCIKIT_LEARN = 2_000
"""Classes. Its dense weights would not fit in memory."""


@dataclass
class Figures:
    fit: float
    rate: float
    top1: float
    top3: float
    calibration: float

    def __str__(self):
        return f"{self.top1:.1f}, {self.top3:.1f}, {self.fit:.2f}"


def _sortwell(effort):
    return lambda inputs, labels: sortwell.Classifier(effort=effort).fit(inputs, labels).predict_top


def _measure(fit, train, test, labels, truth):
    def once():
        fitting, top3 = timed(fit, train, labels)
        predicting, found = timed(top3, test)
        found, chances = found if isinstance(found, tuple) else (found, None)
        hits, error = found == truth[:, None], np.nan
        if chances is not None:
            _, said, right = calibration_bins(chances[:, 0], hits[:, 0])
            error = np.abs(said - right).sum() / len(truth)
        return fitting, len(truth) / predicting, 100 * hits[:, 0].mean(), 100 * hits.any(axis=1).mean(), error

    some = slice(0, None, len(labels) // 300 + 1)
    fit(train[some], labels[some])(test[:5])
    return Figures(*medians(once))


def _one_set(data, name, peers):
    train, test = read(data, name, "train"), read(data, name, "test")
    classes, numbers = np.unique([*train[:, -1], *test[:, -1]], return_inverse=True)
    labels, train, test = np.split(numbers, [len(train)]), train[:, :-1], test[:, :-1]
    found = {effort: _measure(_sortwell(effort), train, test, *labels) for effort in EFFORTS}
    tools = {peer: PEERS[peer] for peer in peers if peer != "scikit-learn" or len(classes) < _TOO_MANY_FOR_SCIKIT_LEARN}
    if name == "thucnews" and "scikit-learn" in tools:
        tools["characters"] = scikit_learn_characters
    return found | {peer: _measure(fit, joined_text(train), joined_text(test), *labels) for peer, fit in tools.items()}


def run(data, sets, peers):
    found = {}

    def rows():
        for name in sets:
            found[name] = each = _one_set(data, name, peers)
            yield [name, *(each.get(tool, "–") for tool in (*EFFORTS, *peers))]
            if "characters" in each:
                yield [
                    f"{name}, characters",
                    *(each["characters"] if t == "scikit-learn" else "" for t in (*EFFORTS, *peers)),
                ]

    table("Top-1 %, top-3 %, seconds to fit", ["Set", *(f"`{effort}`" for effort in EFFORTS), *peers], rows())
    for effort in EFFORTS:
        header = ["Set", "Top-1 over the best peer", "Top-3", "Fit, × the fastest peer", "Rows a second", "× fastText"]
        table(f"`{effort}` against the peers", [*header, "Calibration error"], _against(found, effort))


def _against(found, effort):
    lines = {}
    for name, each in found.items():
        ours, peers = each[effort], [figures for tool, figures in each.items() if tool not in EFFORTS]
        gains = [getattr(ours, top) - max(getattr(peer, top) for peer in peers) for top in ("top1", "top3")]
        faster = min(peer.fit for peer in peers) / ours.fit
        lines[name] = [*gains, faster, ours.rate, ours.rate / each.get("fastText", ours).rate, ours.calibration]
    means = mean, mean, geometric_mean, geometric_mean, geometric_mean, mean
    lines["mean"] = [average(column) for average, column in zip(means, zip(*lines.values(), strict=True), strict=True)]
    shapes = "+.2f", "+.2f", ".1f", ",.0f", ".1f", ".3f"
    return [[name, *map(format, figures, shapes, strict=False)] for name, figures in lines.items()]

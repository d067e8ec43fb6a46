"""The page that says how good a model is, what a fill did, and what to do next."""

from sortwell.model.explaining import column_importances
from sortwell.model.quality import Quality
from sortwell.options import FillOptions
from sortwell.report import confidence, mistakes
from sortwell.report.findings import Findings
from sortwell.report.improving import Positives, learning_plot
from sortwell.report.page import render
from sortwell.report.sizes import Sizes

_LEAST_TO_JUDGE = 50
_LEAST_GAIN = 0.1
"""The share of the commonest-class guess's mistakes that a model must avoid to have learnt something."""
_STRONG, _USEFUL = 0.9, 0.7


def quality_page(findings: Findings) -> str:
    """One self-contained HTML page."""
    findings = findings.named()
    model, quality, fill = findings.model, findings.quality, findings.fill
    answered = confidence.record_of(findings.answers) if findings.answers else model.record
    record = model.record if findings.held_out else answered
    asked = fill.precision if fill else FillOptions().precision
    offers = confidence.offers(record, asked, fill.mistake_factor if fill else 1.0)
    return render(
        "quality.html",
        **vars(findings),
        grade=_grade(quality),
        offers=list(offers.values()),
        asked=offers[asked],
        offer_rows=int((~record.repeat).sum()),
        trade_off=confidence.trade_off_plot(record, offers[asked]),
        calibration=confidence.calibration_plot(answered),
        sizes=Sizes.of(dict(zip(model.labels, model.sizes.tolist(), strict=True))),
        least_support=mistakes.LEAST_SUPPORT,
        judged=len(mistakes.judged_classes(quality)),
        weakest=mistakes.weakest_classes(quality),
        confusions=mistakes.confusions(findings),
        columns=column_importances(model),
        positives=Positives.of(answered, model.positive) if quality.auc else None,
        learning=learning_plot(findings.curve) if findings.curve and len(findings.curve) > 1 else None,
    )


def _grade(quality: Quality) -> str:
    if quality.rows < _LEAST_TO_JUDGE:
        return "untested"
    if quality.top1 - quality.baseline_top1 <= _LEAST_GAIN * (1 - quality.baseline_top1):
        return "guessing"
    return "strong" if quality.top1 >= _STRONG else "useful" if quality.top1 >= _USEFUL else "weak"

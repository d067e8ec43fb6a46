"""The page that shows a table before anything is trained on it."""

from sortwell.model.inspection import Inspection
from sortwell.report.page import render
from sortwell.report.profiles import Groups, profile
from sortwell.report.sizes import Sizes

_MOST_PLOTTED = 30


def inspection_page(found: Inspection) -> str:
    """One self-contained HTML page."""
    groups = Groups.of(list(found.class_sizes), found.labels) if found.labels else None
    kinds = {column["name"]: column["kind"] for column in found.columns}
    # A likely leak is what the reader most needs to see, so it is never among the columns that are cut.
    names = sorted(found.cells, key=lambda name: name not in found.leaks)[:_MOST_PLOTTED]
    return render(
        "inspection.html",
        found=found,
        sizes=Sizes.of(found.class_sizes) if groups else None,
        profiles=[(name, kinds[name], profile(found.cells[name], kinds[name], groups)) for name in names],
    )

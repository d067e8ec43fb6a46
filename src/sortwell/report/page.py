"""Turning a template into one HTML page that needs no other file."""

import shlex
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from sortwell.report import wording

_FILTERS = wording.amount, wording.as_asked, wording.counted, wording.extent, wording.percent, wording.shorten


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sortwell.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in _FILTERS}, shell=shlex.quote)
    return environment


def render(template: str, **shown: object) -> str:
    page = _environment().get_template(template).render(shown)
    # A file name that is not valid Unicode would make the page impossible to save.
    return page.encode(errors="replace").decode()

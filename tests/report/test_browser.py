import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from sortwell.model.inspection import inspect
from sortwell.options import Settings
from sortwell.report.inspection import inspection_page
from sortwell.report.quality import quality_page
from sortwell.tables import open_table

CHROMIUM = shutil.which("chromium")
PHONE = {"width": 360, "height": 740}
OVERFLOWING = """() => [...document.querySelectorAll("html, section, article")]
    .filter(each => each.scrollWidth > each.clientWidth).map(each => each.id || each.tagName)"""


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_pages_load_nothing_and_fit_a_phone(filled, find, awkward, tmp_path):
    pages = [
        quality_page(filled),
        quality_page(replace(find(awkward, "<u>kind", 0.6), source="N" * 200, out="O" * 200, synthetic=True)),
        *(inspection_page(inspect(open_table(awkward), target, Settings())) for target in ("<u>kind", None)),
    ]
    requested = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page(viewport=PHONE, offline=True)
        tab.on("request", lambda request: requested.append(request.url))
        for number, page in enumerate(pages):
            path = tmp_path / f"{number}.html"
            path.write_text(page, encoding="utf-8")
            requested.clear()
            tab.goto(path.as_uri())
            assert requested == [path.as_uri()]
            assert tab.locator("h1").is_visible()
            assert tab.evaluate(OVERFLOWING) == []

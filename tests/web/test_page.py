import shutil

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import sortwell

CHROMIUM = shutil.which("chromium")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_a_review_by_keyboard_on_a_phone(serve, expenses):
    frame = sortwell.fill(expenses()[0], "category").table
    odd = pl.DataFrame({"memo": [f"{MARKUP} {word}" for word in ("taxi", "soup", "desk", "other")], "amount": "1"})
    pl.concat([frame, odd], how="diagonal").write_csv("t.csv")
    running, requested = serve("t.csv", "--target", "category", "--out", "out.csv"), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 360, "height": 740})
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: requested.append(str(error)))
        page.goto(running.url)
        said = page.get_by_role("status")
        expect(page.locator("#fields")).to_contain_text(MARKUP)
        expect(page.locator(".choice")).to_have_count(3)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        second = page.locator(".choice b").nth(1).inner_text()
        for keys, words in [
            ("2", f"Saved “{second}”."),
            (["ArrowLeft"], "Undone."),
            (["ArrowRight"], "Skipped."),
            ([*"ffi", "Enter"], "Saved “Office”."),
            ([*"<i>new", "Enter"], "Saved “<i>new”."),
        ]:
            for key in keys:
                page.keyboard.press(key)
            expect(said).to_have_text(words)
        page.get_by_role("button", name="Audit").press("Enter")
        expect(page.locator("#verdict")).to_have_text("Judge at least 59 more.")
        page.keyboard.press("1")
        expect(page.locator("#measured")).to_contain_text("1 of 1 were right")
        page.get_by_role("button", name="Check").press("Enter")
        expect(page.locator("#nothing h2:visible, #given:visible")).not_to_have_text(
            "Judging every labelled row…", timeout=60_000
        )
        assert page.locator("img, i").count() == 0
    assert all(url.startswith(running.url) for url in requested)
    running.stop()
    assert set(sortwell.read("out.csv")["category"][-4:]) == {"Office", "<i>new", None}

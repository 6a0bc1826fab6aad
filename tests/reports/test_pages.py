"""The pages, in a real browser at a phone's width and in dark mode."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import ZEROS, write_files, write_plugin

import ioai_core

HOSTILE = "<img src=x onerror=alert(1)> $x^2$"


@pytest.fixture(scope="module")
def visit():
    installed = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=installed, args=quiet)

        def visit(path):
            page = browser.new_page(viewport={"width": 360, "height": 700}, color_scheme="dark")
            fetched = []
            page.on("request", lambda request: fetched.append(request.url))
            page.goto(path.as_uri())
            assert fetched == [path.as_uri()] and path.stat().st_size < 10**6
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert (
                page.evaluate("getComputedStyle(document.body).backgroundColor")
                == "rgb(20, 24, 29)"
            )
            assert not page.locator("img, script").count()
            return page

        yield visit
        browser.close()


def test_each_finding_has_a_picture_in_the_pages_ink(visit, alpaca_data):
    record = ioai_core.explore("alpaca", data=alpaca_data)
    page = visit(record.page)
    assert page.locator("section svg").count() == len([record.target, *record.findings]) >= 5
    ink = page.locator("svg text").first.evaluate("text => getComputedStyle(text).fill")
    assert ink == page.evaluate("getComputedStyle(document.body).color")
    assert record.findings[0].sentence in record._repr_html_()


def test_a_hostile_column_name_stays_text(visit, segment_data):
    for name in ("train.csv", "test.csv"):
        table = pd.read_csv(segment_data / name).rename(columns={"Total Purchase Value": HOSTILE})
        table.to_csv(name, index=False)
    page = visit(ioai_core.explore(".").page)
    assert HOSTILE in page.inner_text("main") and page.locator("svg text", has_text="<img").count()


def test_compare_shows_the_table_and_the_residuals(visit, tmp_path):
    write_files(".", {"bad.py": f"raise ValueError({HOSTILE!r})"})
    page = visit(ioai_core.compare(write_plugin(tmp_path / "toy"), ["reference", "bad.py"]).page)
    assert HOSTILE in page.inner_text(".failure") and page.locator("figure svg").count() == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs < in a file name")
def test_the_leaderboard_links_to_feedback(visit, tmp_path):
    write_files("class", {f"{HOSTILE}.py": ZEROS, "twin.py": ZEROS.replace("[0]", "[0.001]")})
    record = ioai_core.grade(write_plugin(tmp_path / "toy"), "class", trust_solutions=True)
    page = visit(record.page)
    assert "(noise)" in page.inner_text("table")
    page.locator("tr", has_text="onerror").get_by_role("link").click()
    assert HOSTILE in page.inner_text("h1") and "twin" not in page.content()
    visit(next(Path(record.page.parent, "feedback").iterdir()))


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.slow
def test_the_standings_clip_nothing_and_show_no_path_of_the_coachs(visit, tmp_path, width):
    plugin = write_plugin(tmp_path / "toy")
    long = f"raise ValueError({str(plugin / 'data')!r} + ' is where' + ' it went wrong' * 10)"
    files = {"Maria-Magdalena Popescu-Tariceanu/a rather long name for a file.py": long}
    write_files("class", files | {"Ana Pop.py": ZEROS, "Bo Li.py": ZEROS})
    ruling = f"entrant='Bo Li'\nproblem='toy'\npoints=5\nreason={HOSTILE!r}"
    Path("r.toml").write_text(f"[[problem]]\nplugin='toy'\nentrants='class'\n[[ruling]]\n{ruling}")
    record = ioai_core.round("r.toml", trust_solutions=True)
    for path in record.page.parent.rglob("*.html"):
        page = visit(path)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(
            "[...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
        )
        assert tmp_path.name not in page.content()
    page = visit(record.page)
    assert HOSTILE in page.inner_text("main")
    page.get_by_role("link", name="toy").click()
    assert page.inner_text("table").count("it went wrong") == 10
    page.locator("tr", has_text="Ana Pop").get_by_role("link").click()
    assert "Ana Pop.py" in page.inner_text("main") and "Bo Li" not in page.content()

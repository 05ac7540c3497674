"""The dashboard in a real browser, from the service and as static files."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from speedstats.dashboard.site import SECTIONS
from speedstats.results import store
from speedstats.results.records import Side
from tests.dashboard.hosting import hosting
from tests.history.nights import add, add_nights, eventful, night, sha
from tests.history.serving import serving
from tests.running import wait_for
from tests.stored import command

HOSTILE = "<img src=x onerror=alert(1)>\"'</script>{{7*7}}"


@pytest.mark.parametrize("site", [serving, hosting])
def test_from_an_alert_to_its_run_by_keyboard(db, page, site):
    add_nights(db, range(40), eventful)
    with site() as link:
        wait_for(lambda: page.goto(link) and page.locator("article").count() == 2)
        assert "token" not in page.url
        page.locator("article", has_text="slower").get_by_text("Charts").press("Enter")
        expect(page.locator("canvas")).to_have_count(2)
        chart = page.get_by_role("application").first
        for key in ["Home", *["ArrowRight"] * 20]:
            chart.press(key)
        readout = page.locator("figure p").first
        expect(readout).to_contain_text(re.compile(r"A step: 1\d% slower"))
        assert readout.get_by_text("The commit").get_attribute("href").endswith(sha(20))
        chart.press("Enter")
        expect(page.locator("details[open]")).to_contain_text("backward")
        assert sha(20)[:9] in page.content() and page.locator("svg.interval").count() == 8
        page.get_by_role("link", name="Failures").click()
        page.locator("tr", has_text="vit_tiny").get_by_role("link").first.click()
        assert ("the log of CUDA" in page.content()) == (site is serving)


def test_filters_live_in_the_url_and_a_click_opens_a_points_run(db, page):
    keys = add_nights(db, range(9))
    with serving() as link:
        page.goto(link.replace("/?", "/trends.html?q=resnet&"))
        expect(page.locator("figure")).to_have_count(4)
        page.get_by_label("batch_size").first.select_option("8")
        expect(page.locator("figure")).to_have_count(2)
        page.reload()
        expect(page.locator("figcaption")).to_have_text(
            ["resnet18 batch_size=8", "resnet50 batch_size=8"]
        )
        page.go_back()
        expect(page.locator("canvas")).to_have_count(4)
        page.locator(".u-over").first.click()
        page.wait_for_url(f"**/runs/{keys[4]}.html*")


def test_stored_text_stays_text_on_every_page(db, page):
    side = Side(target=HOSTILE, framework="torch", version="2.14.0", commit=HOSTILE)
    runs = [
        night(n, 1, lambda model, n: HOSTILE if n else 1, [HOSTILE], candidate=side) for n in (0, 1)
    ]
    keys = add(db, *runs, branch=HOSTILE, configuration=HOSTILE, commits_url="javascript:alert(1)")
    command("history", "check")
    store.save(runs[1], Path("run.json"))
    Path("run.html").write_text(command("report", "run.json", "--format", "html").out, "utf-8")
    command("history", "accept", 1, "--reason", HOSTILE)
    others = [f"runs/{keys[1]}.html", "alerts/1.html", "accepted.html"]
    others.append(f"compare.html?from={keys[0]}&to={keys[1]}")
    with serving() as link:
        page.goto(link)
        pages = [page.url + path for path in [*SECTIONS, *others] if "jobs" not in path]
        for url in [*pages, Path("run.html").absolute().as_uri()]:
            page.goto(url, wait_until="networkidle")
            assert (
                HOSTILE in page.inner_text("main") and not page.locator("img, [href^=java]").count()
            )
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2

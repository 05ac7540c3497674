"""The dashboard in a real browser, from the service and as static files."""

import contextlib
import functools
import http.server
import os
import re
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from speedstats.dashboard.site import SECTIONS
from speedstats.results import store
from speedstats.results.records import Side
from tests.browser import chromium
from tests.history.nights import add, add_nights, eventful, night, sha
from tests.history.serving import serving
from tests.running import wait_for
from tests.stored import command

HOSTILE = "<img src=x onerror=alert(1)>\"'</script>{{7*7}}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with contextlib.closing(browser.new_context()) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda r: re.match("file:|http://127.0.0.1", r.url) or faults.append(r.url)
        )
        yield page
        assert not faults


@contextlib.contextmanager
def hosting():
    assert command("history", "export", "www/under here", "--format", "site").status == 0
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=os.path.abspath("www")
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/under%20here/"
        finally:
            server.shutdown()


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
        page.get_by_text("out of memory, 2 of 2").click()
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
    with serving() as link:
        page.goto(link)
        pages = [
            page.url + path for path in [*SECTIONS, f"runs/{keys[1]}.html"] if "jobs" not in path
        ]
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

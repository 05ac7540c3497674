"""Alerts in a real browser: what they show, and acting on them."""

import re
import urllib.error
import urllib.parse
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.history.nights import add_nights, add_table, eventful
from tests.history.serving import get, serving
from tests.stored import command


def is_alerting():
    return command("history", "check").status == 1


def test_the_first_bad_run_leads_with_what_slowed(db, page):
    keys = [add_table(f"name,time_ms\na,{70 if d > 8 else 50}\nb,5\n", d) for d in range(1, 13)]
    assert is_alerting()
    with serving() as link:
        page.goto(link)
        expect(page.locator("article").first).to_contain_text("a: 40% slower (50.00 ms → 70.00 ms)")
        page.get_by_text("First bad run").click()
        assert keys[8] in page.url
        expect(page.locator(".card").first).to_contain_text("❌ a became 40% slower")
        assert not page.locator(".card.pass").count()
        page.get_by_role("link", name="Runs").click()
        expect(page.locator("tr", has_text="2020-01-09")).to_contain_text("❌ a became")


def test_accepting_with_a_reason_and_undoing_it(either_db, page):
    add_nights(either_db, range(30), eventful)
    assert is_alerting()
    with serving() as link:
        page.goto(link)
        page.get_by_role("link", name="Alert 1").click()
        page.get_by_label("say why").fill("A safer kernel, see https://me:hunter2hunter2@a.test")
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("article")).to_contain_text("A safer kernel")
        assert not is_alerting() and "hunter2" not in page.content()
        page.get_by_role("link", name="Needs attention").click()
        page.get_by_text("Accepted alerts (1)").click()
        page.get_by_role("link", name="Alert 1").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("button", name="Accept")).to_be_visible()
    assert is_alerting()


def post(url, form, headers):
    request = urllib.request.Request(url, urllib.parse.urlencode(form).encode(), headers)
    try:
        urllib.request.urlopen(request).close()
    except urllib.error.HTTPError as error:
        with error:
            return error.code
    return 200


@pytest.mark.parametrize("fault", ["cookie", "token", "site", "reason", None])
def test_only_a_signed_in_visitors_own_form_counts(db, page, fault):
    add_nights(db, range(30), eventful)
    assert is_alerting()
    with serving("--public") as link:
        url = link.partition("?")[0] + "alerts/1.html"
        assert "form_token" not in get(url)
        page.goto(link)
        (cookie,) = page.context.cookies()
        headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        token = re.search(r'name="form_token" value="(\w+)"', get(url, **headers))[1]
        form = {"action": "accept", "reason": " " if fault == "reason" else "r"}
        form["form_token"] = "" if fault == "token" else token
        headers["Sec-Fetch-Site"] = "same-site" if fault == "site" else "same-origin"
        if fault == "cookie":
            del headers["Cookie"]
        assert post(url, form, headers) == {None: 200, "reason": 400}.get(fault, 403)
    assert is_alerting() == bool(fault)

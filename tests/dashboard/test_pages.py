"""The failures, releases, runs, compare and jobs pages, in a real browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from speedstats.dashboard.site import SECTIONS, Site
from speedstats.database.engine import open_database
from speedstats.database.tables import jobs
from speedstats.results.records import Interval
from speedstats.service.jobs import Job
from tests.dashboard.hosting import hosting
from tests.history.nights import add, add_nights, add_table, eventful, failure_table, night, sha
from tests.history.serving import serving
from tests.stored import command

MANY = [f"net{n:03}" for n in range(130)]


def visit(page, link, path):
    page.goto(link)
    page.goto(link.partition("?")[0] + path)


@pytest.mark.parametrize("site", [serving, hosting])
def test_a_list_of_failures_shows_what_is_new_and_fixed(page, site):
    add_table(failure_table("abcdef"), 1)
    key = add_table(failure_table("abg"), 8)
    with site() as link:
        visit(page, link, "failures.html")
        expect(page.locator(".card")).to_contain_text("1 new, 4 fixed, 2 still failing")
        expect(page.locator("td.fail")).to_have_count(1)
        first = page.locator("tbody tr").first
        expect(first).to_contain_text("RuntimeError: XPU out of memory")
        first.get_by_role("link").click()
        assert key in page.url
        expect(page.locator("tr.chosen")).to_contain_text("a new failure")
        expect(page.locator("main")).to_contain_text("3 failed (1 new, 2 on both), 4 fixed")


def test_no_failure_is_dropped(page):
    rows = [f"wide,d{n},Boom\n" for n in range(60)] + [f"{name},d0,Boom\n" for name in MANY]
    add_table("Model,Dtype,Error\n" + "".join(rows), 1)
    with hosting() as link:
        page.goto(link + "failures.html")
        links = page.locator("tbody a").count()
        page.get_by_role("link", name="2", exact=True).click()
        assert links + page.locator("tbody a").count() == 190


@pytest.mark.parametrize("site", [serving, hosting])
def test_releases_names_its_blockers_and_a_link_lands_on_its_case(db, page, site):
    add(db, night(0, 0, lambda m, _: 1 / 3 if m == "net129" else 0.94, MANY), version="2.14.0")
    with site() as link:
        visit(page, link, "releases.html")
        expect(page.locator("#blockers li").first).to_contain_text("net129")
        expect(page.locator("td.fail").first).to_contain_text("❌ 0.33")
        page.locator("tbody a").last.click()
        expect(page.locator("tr.chosen")).to_be_in_viewport()
        last = page.url.partition("?")[0]
        for name in MANY[:130:43]:
            page.goto(f"{last}?case={name}%20batch_size%3D8")
            expect(page.locator("tr.chosen summary")).to_have_text(f"{name} batch_size=8")
            expect(page.locator("tr.chosen summary")).to_be_in_viewport()


def test_runs_are_paged_and_found(either_db, page):
    (pull,) = add(either_db, night(0, 300, models=["a"]), pull=12, commit="feed" * 10)
    add(either_db, night(1, 300, models=["a"]), version="2.14.0rc1", date="2020-03-04")
    add(either_db, *(night(n, 300, models=["a"]) for n in range(2, 205)))
    with serving() as link:
        visit(page, link, "runs.html")
        page.get_by_role("link", name="3", exact=True).click()
        expect(page.locator(f"a[href*='{pull}']")).to_be_visible()
        searches = {"#12": 1, "FEEDFE": 1, "v2.14": 1, "2020-03": 1, "2020-03-05": 0, "%": 0}
        for text, count in searches.items():
            page.get_by_role("searchbox").fill(text)
            with page.expect_navigation():
                page.get_by_role("searchbox").press("Enter")
            assert page.locator("tbody tr").count() == count, text


def test_any_two_runs_are_compared_with_causes_and_the_largest_first(either_db, page):
    def speed(model, night):
        return {"net003": 0.5, "net004": "Boom", "net005": 1.2}.get(model, 1) if night else 1

    first, second = (night(n, 1, speed, MANY[:20]) for n in (0, 1))
    add(either_db, first, date="2020-01-01")
    add(either_db, second)
    add(either_db, second, configuration="other")
    add(either_db, replace(second, run_id="pull"), pull=5)
    with serving() as link:
        visit(page, link, "compare.html")
        page.get_by_label("from").fill("2020-01-01")
        page.get_by_label("to", exact=True).fill(sha(1)[:8])
        page.get_by_role("button").click()
        expect(page.locator(".card")).to_contain_text("Choose a branch and configuration")
        page.get_by_label("branch and").select_option(label="main")
        for name in (sha(1)[:8], "#5"):
            page.get_by_label("to", exact=True).fill(name)
            with page.expect_navigation():
                page.get_by_role("button").click()
            names = [text.split()[0] for text in page.locator("tbody th").all_inner_texts()[:6]]
            assert names == ["net004"] * 2 + ["net003"] * 2 + ["net005"] * 2
            expect(page.locator(".card.fail")).to_contain_text("2 slower, in 1 model: net003")


def test_one_run_of_a_pull_request_hides_no_other(db, page):
    slow, usual = night(1, 1, lambda *_: 0.5), night(1, 1, run_id="usual")
    add(db, night(0, 1), date="2020-01-01", configuration="cpu")
    add(db, slow, pull=5, configuration="cpu")
    add(db, usual, pull=5, configuration="xpu")
    add(db, slow, replace(usual, baseline=replace(usual.baseline, version="2.14.0")), pull=6)
    with serving() as link:
        for query, text in {
            "5": "“pull request 5, cpu”, “pull request 5, xpu”",
            "5&stream=1": "8 slower",
            "6": "against different references. Give one's key.",
        }.items():
            visit(page, link, f"compare.html?from=2020-01-01&to=%23{query}")
            expect(page.locator(".card")).to_contain_text(text)


def test_an_interval_beyond_the_plot_is_shown_as_cut(db, page):
    result = night(0, 0, models=["a"])
    wide = replace(result.cases[0], relative_speed=Interval(estimate=1, low=0.3, high=1.01))
    (key,) = add(db, replace(result, cases=(wide, result.cases[1])))
    with serving() as link:
        visit(page, link, f"runs/{key}.html")
        expect(page.locator(".cut path")).to_be_visible()
        assert page.locator(".cut").get_attribute("x") == "0%"


def test_jobs_have_times_and_links(db):
    (key,) = add(db, night(0, 0), branch="a/b", pull=7)
    engine = open_database(db)
    named = {"key": "k", "kind": "opened", "repo": "a/b", "number": 7, "sender": "s"}
    with engine.begin() as connection:
        connection.execute(jobs.insert(), vars(Job(**named, sha=sha(0), sent_at=1e9, state="done")))
        text = Site(connection, True, forge_url="https://forge.test").content("jobs.html").decode()
    engine.dispose()
    links = ["forge.test/a/b/issues/7", f"forge.test/a/b/commit/{sha(0)}", f"runs/{key}.html"]
    assert all(each in text for each in ["2001-09-09 01:46 UTC", *links])


def test_an_empty_history_is_not_green_and_every_page_fits_a_phone(db, page):
    page.set_viewport_size({"width": 360, "height": 700})
    with serving() as link:
        for path in SECTIONS:
            visit(page, link, path)
            assert not page.locator(".pass").count() and "✔️" not in page.content()
        keys = add_nights(db, range(40), eventful)
        add(db, night(39, 39, eventful), version="2.14.0rc1", branch="release")
        command("history", "check")
        others = [f"runs/{keys[20]}.html", f"compare.html?from={keys[0]}&to={keys[-1]}"]
        for path in [*SECTIONS, *others, "alerts/1.html"]:
            visit(page, link, path)
            ends = (
                "[...document.querySelectorAll('main *')].map(e => e.getBoundingClientRect().right)"
            )
            assert max(page.evaluate(ends)) <= 360, path

"""The trends page in a real browser."""

import json
import math

import pytest
from playwright.sync_api import expect

from tests.history.nights import add, add_nights, add_table, night
from tests.history.serving import get, serving
from tests.stored import command

MODELS = [f"net{n:02}" for n in range(20)]


def trends(link):
    return link.replace("/?", "/trends.html?")


def test_the_latest_choice_of_branch_wins(db, page):
    add(db, night(0, 0, models=["small"]), branch="a")
    add(db, night(0, 0, models=MODELS), branch="b")
    held = []
    with serving() as link:
        page.route("**/data/streams/2.json", lambda route: held.append(route))
        page.goto(trends(link))
        expect(page.locator("#charts figure")).to_have_count(2)
        with page.expect_request("**/data/streams/2.json"):
            page.get_by_label("branch and").select_option(label="b")
        page.get_by_label("branch and").select_option(label="a")
        expect(page.locator("#charts canvas")).to_have_count(2)
        with page.expect_event("requestfinished"):
            held[0].continue_()
        page.evaluate("new Promise((done) => setTimeout(done, 200))")
        expect(page.locator("#charts figcaption")).to_contain_text(["small", "small"])
        expect(page.locator("#count")).to_have_text("2 of 2 series")


def test_it_filters_as_you_type_and_keeps_filters_and_place(db, page):
    for branch in "ab":
        add(db, *(night(n, 1, models=MODELS) for n in (0, 1)), branch=branch)
    with serving() as link:
        page.goto(trends(link))
        page.get_by_label("batch_size").first.select_option("8")
        page.get_by_role("searchbox").press_sequentially("net1")
        expect(page.locator("#count")).to_have_text("10 of 40 series")
        page.get_by_label("branch and").select_option(label="b")
        expect(page.locator("#charts canvas")).to_have_count(10)
        page.get_by_role("searchbox").fill("net")
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("#charts canvas")).to_have_count(20)
        page.locator("#charts figure").last.get_by_role("link").first.click()
        page.wait_for_url("**/runs/*")
        page.go_back()
        expect(page.locator("#charts canvas")).to_have_count(20)
        expect(page.locator("#charts figure").last).to_be_in_viewport()
        expect(page.get_by_role("searchbox")).to_have_value("net")


def test_numbers_are_plain_and_each_run_of_a_date_is_reached(page):
    keys = [add_table(f"name,tokens_per_s\nnet,{62610 + n}\n", 1) for n in range(3)]
    with serving() as link:
        page.goto(trends(link))
        expect(page.locator("figure p")).to_contain_text("62,612")
        box, reached = page.locator(".u-over").bounding_box(), set()
        for share in (0.02, 0.5, 0.98):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + 20)
            reached.add(page.locator("figure p a").first.get_attribute("href")[5:21])
        assert reached == {*keys}


def test_the_suites_mean_is_charted(db, page):
    add_nights(db, range(6), lambda model, n: 0.5 if n > 2 and model == "gpt_mini" else 1)
    command("history", "check")
    with serving() as link:
        page.goto(trends(link))
        expect(page.locator("#suite figure p")).to_contain_text("0.84")


def test_the_mean_ignores_new_cases_and_memory_and_counts_a_night_in_parts(db):
    add_table("name,time_ms\na,1\nb,1\n", 1)
    add_table("name,time_ms\na,1\nb,1\nslow,900\n", 2)
    add_table("name,memory_gb\nm,1\n", 2)
    add_table("name,memory_gb\nm,9\n", 3)
    add_table("name,time_ms\nb,1\nslow,900\n", 3)
    add_table("name,time_ms\na,8\n", 3)
    command("history", "check")
    with serving("--public") as link:
        values = json.loads(get(link.partition("?")[0] + "data/suites/1.json"))["values"]
    assert values == pytest.approx([1, 1, 1, math.pow(8, -1 / 3)])

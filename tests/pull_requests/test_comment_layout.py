"""The comment's text, as GitHub's renderer shows it."""

import os
import re
from dataclasses import replace
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from speedstats.pull_requests import comment_layout
from speedstats.pull_requests.message import Section, message_for
from speedstats.results import store
from speedstats.results.records import Fault, Notice, Side
from tests.reports.examples import case, crashed, eventful, gate, pull_request, result
from tests.repositories import commit
from tests.running import FAKE_CLOCK, compare, write

HOSTILE = (
    "@all #12 GH-3 www.evil.example https://evil.example a@evil.example [x](y) ![x](y) <img src=x> "
    "</details> **✔️ Passed** ❌ :heavy_check_mark: &commat;all `` ``` | <!-- speedstats e30= -->\n"
    "# Heading\n```\n- [x] done\n" + "`" * 260 + "\n@all [x](y)"
)


def render(*contents, title="main", **how):
    sections = [Section(title=title, content=each) for each in contents]
    return comment_layout.render(message_for(sections), "a" * 40, **how)


def test_the_layout():
    sections = [
        Section(title="against PyTorch", content=result(case())),
        Section(title="against main", content=eventful()),
    ]
    expected = Path(__file__).with_name("golden") / "comment.txt"
    text = comment_layout.render(message_for(sections), "a" * 40)
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(text, encoding="utf-8")
    assert text == expected.read_text(encoding="utf-8")


@pytest.mark.parametrize("is_classic", [False, True])
def test_users_text_adds_no_link_markup_mention_or_marker(is_classic):
    def shown(text):
        side = Side(target=text, origin=text, framework=text, version=text, env={text: text})
        cases = (crashed(text, text), case(id=text, workload=text, params={text: text}, mute=text))
        found = result(*cases, outcome="error", candidate=side, command=text, meta={text: text})
        found = replace(found, warnings=(Notice(code="x", message=text),), suite=text)
        body = render(found, Fault(message=text, log=text), title=text, is_classic=is_classic)
        assert "<!--" not in body
        return cmarkgfm.github_flavored_markdown_to_html(body, Options.CMARK_OPT_UNSAFE)

    hostile, plain = shown(HOSTILE), shown("plain")
    for pattern in (r"</?\w+", "[✔❌❔]"):
        assert re.findall(pattern, hostile) == re.findall(pattern, plain)
    prose = re.sub(r"<pre.*?</pre>", "", hostile, flags=re.DOTALL)
    assert not re.search(r"@\w|#\d|GH-\d|:\w+:", prose)


@pytest.mark.parametrize("is_classic", [False, True])
def test_it_fits_and_keeps_the_worst_rows(is_classic):
    slow = {"verdict": "slower", "marker": "fail", "gates": (gate("fail", enforced=True),)}
    cases = [case(n, (100, 100 + n / 10), workload="模型" * 20, **slow) for n in range(1, 3001)]
    body = render(result(*cases, outcome="fail"), result(case()), is_classic=is_classic)
    assert 50_000 < len(body.encode()) <= comment_layout.COMMENT_BYTES
    assert "400.0" in body and "100.1" not in body and "140.3" in body and "no room" in body


def test_it_fits_whatever_the_texts():
    warnings = tuple(Notice(code="x", message=f"{n}" + "&" * 9000) for n in range(100))
    found = result(crashed("&" * 10**6), outcome="error", warnings=warnings)
    body = render(*[found] * comment_layout.MAX_SECTIONS, title="&" * 999)
    assert len(body.encode()) <= comment_layout.COMMENT_BYTES and "This fails the check." in body


def test_a_slowdown_leads_with_its_size_and_links_to_its_line():
    sections = [Section(title="result", content=pull_request())]
    message = replace(message_for(sections), repository_url="https://forge.test/o/r")
    text = comment_layout.render(replace(message, remarks=("Add the label.",)), "b" * 40)
    expected = Path(__file__).with_name("golden") / "slowdown.txt"
    if os.environ.get("UPDATE_GOLDEN"):
        expected.write_text(text, encoding="utf-8")
    assert text == expected.read_text(encoding="utf-8")
    link = f'<a href="https://forge.test/o/r/blob/{"b" * 40}/gpt%20v2/model.py#L64">'
    assert link in cmarkgfm.github_flavored_markdown_to_html(text)


def test_a_baseline_that_does_not_build_is_not_the_authors_fault():
    broken = Side(target="git:main", fault=Fault(message="No compiler."))
    unbuilt = result(outcome="error", complete=False)
    assert render(replace(unbuilt, baseline=broken)).startswith(
        "**❔ The baseline could not be built.** There is no verdict.\n"
    )
    assert render(replace(unbuilt, candidate=broken)).startswith(
        "**❌ The candidate could not be built.** This fails the check.\n"
    )


def test_a_change_that_alters_the_outputs_gets_no_tick_and_still_passes(own_cache):
    bench = (
        FAKE_CLOCK + "import model\ndef f(): return lambda: time.sleep(model.N / 100) or model.N"
    )
    commit({"bench.py": bench, "model.py": "N = 4"})
    write("N = 1", "model.py")
    run = compare("bench.py:f", "--baseline=git:main", "--candidate=.", "--check", "--strict")
    assert (run.status, run.case["verdict"], run.case["marker"]) == (0, "faster", "unsure")
    assert re.search(r"4.0× faster \(.*\), but the outputs changed", run.out) and "✔️" not in run.out
    message = message_for([Section(title="", content=store.load(Path("result.json")))])
    first = comment_layout.render(message, "a" * 40).splitlines()[0]
    assert message.state == "success"
    assert first.startswith("**❔ The outputs of f changed. ") and first.endswith(
        "not block the merge."
    )
    assert run.case["same_work_notes"][0] in first

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from speedstats.reports.classic import case_lines, render
from speedstats.results.records import Side
from tests.reports.examples import case, eventful, gate, result

SAMPLE = Path(__file__).parents[3] / "shared/data/oneflow-comments/bot-pr8891-run1.txt"
needs_awk = pytest.mark.skipif(not shutil.which("awk"), reason="awk is not installed")


def awk(program, text):
    return subprocess.check_output(["awk", "-F[:(]", program], input=text, encoding="utf-8").split()


@needs_awk
def test_filters_find_the_numbers_and_nothing_else():
    text = render(eventful())
    assert awk("/Relative speed/ { print $2 }", text) == ["1.15", "1.00", "1.03"]
    times = awk("/OneFlow/ { print substr($2, 2, length($2) - 4) }", text)
    assert times == ["140.3", "103.0", "58.6", "31.2"]


@needs_awk
@pytest.mark.parametrize("workload", ["path/model.py:Net", r"C:\a (1)\model.py:Net", "Net(2)"])
def test_names_do_not_shift_the_fields(workload):
    text = render(result(case(workload=workload)))
    assert awk("/OneFlow Net/ { print $2 }", text) == ["140.3ms"]


def test_settings_come_in_the_old_order():
    shown = case(params=case().params | {"mode": "inference", "broadcast_buffers": False})
    assert case_lines(result(shown), shown, markers=False)[0] == (
        "OneFlow resnet50 time: 140.3ms (= 14030.0ms / 100, input_shape=[16, 3, 224, 224], "
        "backward is disabled, ddp, ddp_broadcast_buffers is disabled, world size=2)"
    )


def test_each_marker_is_its_own_gates():
    shown = case(gates=(gate("pass", "max_time", 150), gate("fail", "min_speed", 1.2)))
    starts = [line.split()[0] for line in case_lines(result(shown), shown, markers=True)]
    assert starts == ["✔️", "PyTorch", "❌"]
    starts = [line.split()[0] for line in case_lines(result(shown), shown, markers=False)]
    assert starts == ["OneFlow", "PyTorch", "Relative"]


def test_builds_of_one_framework_keep_apart():
    text = render(result(case(), baseline=Side(target="old.whl", framework="oneflow")))
    assert [line.split()[0] for line in text.splitlines()[2:4]] == ["Candidate", "Baseline"]


def test_a_run_has_one_line_for_a_case():
    shown = case(baseline=None, relative_speed=None, verdict=None, params={"device": "cpu"})
    lines = render(result(shown, kind="run", baseline=None)).splitlines()
    assert lines[1:4] == [
        "GPU Name: none, ran on Xeon R",
        "OneFlow resnet50 time: 140.3ms (= 14030.0ms / 100)",
        "",
    ]


@pytest.mark.skipif(not SAMPLE.exists(), reason="the old bot's comments are not at hand")
def test_lines_equal_the_old_bots():
    expected = SAMPLE.read_text(encoding="utf-8").splitlines()[:5]
    candidate, baseline = (float(re.findall(r"= ([\d.]+)ms", n)[0]) / 100 for n in expected[2:4])
    shown = replace(case(16, (baseline, candidate)), gates=(gate("pass"), gate("fail", "max_time")))
    assert render(result(shown)).splitlines()[:5] == expected

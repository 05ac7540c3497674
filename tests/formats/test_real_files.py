"""Other tools' real files, and three reports from the field."""

import pytest

from tests.stored import DATA, diff, needs_data

pytestmark = [needs_data, pytest.mark.usefixtures("in_tmp")]
FILES = [f for f in sorted(DATA.glob("*/*")) if f.parent.name not in ("licences", "series")]
EMPTY = ("mock.json", "bot-pr10316-empty.txt")


def optimizers(month):
    return diff(
        *(DATA / f"field-reports/optim-2023-{month}-{side}.json" for side in ("base", "head"))
    )


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_every_file_loads_and_equals_itself(file):
    cases = diff(file, file).result["cases"]
    assert bool(cases) != (file.name in EMPTY)
    assert all(case["failure"] in (None, "both") for case in cases)
    assert all(c["relative_speed"]["estimate"] == 1 for c in cases if c["relative_speed"])


def test_august_has_one_cause_and_one_vanished_model():
    out = optimizers("08").out
    assert "4 slower: all Adadelta with pt2 (" in out and "10 faster: no cause stands out" in out
    assert "21 no longer run: all timm_vision_transformer_large (" in out


def test_may_is_noise_with_four_that_stand_out():
    run = optimizers("05")
    assert "looks like noise: of 502 cases, 227 are slower and 275 faster" in run.out
    assert "4 slower beyond the noise: all SGD with pt2, foreach, momentum=0.9" in run.out


def test_the_xpu_failures_have_two_signatures_and_seven_models():
    run = diff(DATA / "field-reports/xpu-failures.tsv", options=["--format", "signal"])
    assert {case["candidate"]["status"] for case in run.result["cases"]} == {"oom"}
    screen = run.out.partition("<details>")[0]
    assert all(text in screen for text in ("67 failed, in 7 models", "54 with", "13 with"))
    assert screen.count("- [ ]") == 7 and "| suite | dtype | mode | scenario |" in run.out

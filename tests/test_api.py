import dataclasses
import re
import sys

import pytest

import speedstats
from speedstats.results import records
from tests.running import BRIEF, ROOT, write_on_fake_clock
from tests.stored import save

pytestmark = pytest.mark.usefixtures("in_tmp")


def test_compare_gives_the_result_that_it_saves(capfd, in_tmp):
    write_on_fake_clock(
        "import os\ndef f(case): return lambda: time.sleep(float(os.getenv('S', 0.02)))"
    )
    result = speedstats.compare(
        "w.py:f",
        baseline=sys.executable,
        candidate_env={"S": "0.2"},
        batch_size=[1, 2],
        check=True,
        out=in_tmp / "r.json",
        options=BRIEF,
    )
    assert [case.verdict for case in result.cases] == ["slower"] * 2 and result.outcome == "fail"
    assert speedstats.load("r.json") == result and capfd.readouterr() == ("", "")
    assert result.command.startswith("speedstats compare --baseline=")


def test_diff_and_load_read_other_tools_files():
    files = save("name,time\na,1\n", "-a.csv"), save("name,time\na,1.2\n", "b.csv")
    assert speedstats.diff(*files, check=True).outcome == "fail"
    assert speedstats.diff(*files, check=True, tolerance="25%").outcome == "pass"
    assert speedstats.load(files[1]).cases[0].candidate.value == 1.2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: speedstats.compare("resnet5"), "Did you mean resnet50"),
        (lambda: speedstats.compare(tolerance=0.05), "with its % sign"),
        (lambda: speedstats.compare(options=["--help"]), "No such option"),
        (lambda: speedstats.diff("a", options="--strict"), "list of words"),
        (lambda: speedstats.load("nothing"), "does not exist"),
    ],
)
def test_bad_input_raises_one_kind_of_error(call, cause):
    with pytest.raises(speedstats.InputError, match=cause):
        call()


def test_every_record_is_public_and_documented():
    names = {name for name, each in vars(records).items() if dataclasses.is_dataclass(each)}
    assert all(getattr(speedstats, name) is getattr(records, name) for name in names)
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert all(re.search(rf"\b{name}\b", page) for name in speedstats.__all__)

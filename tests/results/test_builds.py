import json
from pathlib import Path

import msgspec
import pytest

from speedstats.results import store
from speedstats.results.builds import release_of
from speedstats.results.records import Result, Side
from tests.reports.examples import minimal_document


@pytest.mark.parametrize(
    ("origin", "pin", "release"),
    [
        ("installed by speedstats from torch==2.1.0+cpu", "2.1.0+cpu", "2.1.0"),
        ("installed by speedstats from torch==2.1.0, with timm==1.0", "2.1.0", "2.1.0"),
        ("wheel torch.whl (sha256 0123abcd)", "sha256 0123abcd", "9.0"),
        ("found on PATH, with timm==1.0", "", "9.0"),
    ],
)
def test_a_result_without_a_pin_gets_it_from_the_origin(origin, pin, release):
    side = {"target": "torch", "origin": origin, "version": "9.0"}
    text = json.dumps(minimal_document() | {"candidate": side})
    for result in store.parse(text, Path("old.json")), msgspec.json.decode(text, type=Result):
        assert (result.candidate.pin, release_of(result.candidate)) == (pin, release)


def test_a_recorded_pin_does_not_depend_on_the_origin():
    assert Side(target="torch", origin="from torch==1", pin="2").pin == "2"

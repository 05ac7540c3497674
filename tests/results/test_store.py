import gzip
import json
import math
from dataclasses import replace

import numpy as np
import pytest

from speedstats.core import decoding
from speedstats.core.errors import InputError
from speedstats.results.records import Measurement, Trial
from speedstats.results.store import load, save
from tests.reports import examples

MINIMAL = json.dumps(examples.minimal_document(), indent=1, ensure_ascii=False)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


def test_a_saved_result_loads_unchanged(path):
    save(examples.eventful(), path)
    assert load(path) == examples.eventful()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("sample", [-1.0, math.nan, math.inf])
def test_an_invalid_result_never_replaces_a_valid_one(path, sample):
    first = examples.case()
    save(examples.result(first), path)
    bad = examples.case(8, candidate=Measurement(status="ok", trials=(Trial(samples=(sample,)),)))
    for _ in range(2):
        with pytest.raises(
            ValueError, match=r"\$\.cases\[1\]\.candidate\.trials\[0\]\.samples\[0\]"
        ):
            save(examples.result(first, bad), path)
    assert load(path) == examples.result(first)


def test_numpy_scalars_and_undecodable_paths_are_saved(path):
    case = examples.case(settle_s=np.float64(2.5), confirmed=np.True_)
    save(examples.result(case, replace(case, workload="caf\udce9"), command="\udcff"), path)
    loaded = load(path).cases[1]
    assert (loaded.settle_s, loaded.confirmed, loaded.workload) == (2.5, True, "caf?")


def test_saving_where_it_cannot_gives_cause_and_fix(tmp_path):
    with pytest.raises(InputError, match=r"Cannot write .* Check that its folder exists"):
        save(examples.eventful(), tmp_path / "absent" / "result.json")


def test_unknown_fields_are_ignored_and_whole_floats_are_integers(path):
    document = examples.minimal_document() | {"later": [1], "settings": {"trials": 3.0}}
    document["cases"][0] |= {"later": {}, "params": {"text": "16", "flag": True}}
    path.write_text(json.dumps(document))
    result = load(path)
    assert repr(result.settings.trials) == "3"
    assert repr(result.cases[0].params) == "{'text': '16', 'flag': True}"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_unicode_encoding_and_line_ending_is_read(path, encoding, pack):
    path.write_bytes(pack(MINIMAL.replace("\n", "\r\n").encode(encoding)))
    assert load(path).cases[0].id == "resnet50 batch_size=16 …"


BAD_FILES = {
    "empty": (b"", "is empty"),
    "blank": (b"\xef\xbb\xbf \n", "is empty"),
    "truncated": (MINIMAL[:200].encode(), "is cut short"),
    "truncated in a string": (b'{"kind": "comp', "is cut short"),
    "text": (b"Speed stats:\n", r"is not JSON.*line 1, column 1"),
    "two documents": (b"{}\n{}", r"is not JSON.*line 2"),
    "binary": (b"\x89PNG\r\n\x8d", "is not text"),
    "a list": (b"[]", "is not a speedstats result"),
    "another tool's": (b'{"benchmarks": []}', "is not a speedstats result"),
    "too new": (b'{"format_version": 2}', "too new: upgrade speedstats"),
    "too old": (b'{"format_version": 0}', "too old: repeat the run"),
    "version as text": (b'{"format_version": "1"}', r"\$\.format_version"),
    "NaN": (MINIMAL.replace("140.3", "NaN").encode(), "holds NaN"),
    "infinity": (MINIMAL.replace("140.3", "-Infinity").encode(), "holds -Infinity"),
    "overflow": (MINIMAL.replace("140.3", "1e999").encode(), "out of range"),
    "huge integer": (MINIMAL.replace("0.95", "9" * 400).encode(), "out of range"),
    "enormous integer": (MINIMAL.replace("140.3", "9" * 5000).encode(), "out of range"),
    "half a character": (b'{"a": "\\ud800 and on"}', "cannot be read"),
    "deep": (b"[" * 101 + b"]" * 101, "100 levels deep"),
    "very deep": (b"[" * 200_000, "100 levels deep"),
    "damaged gzip": (gzip.compress(MINIMAL.encode())[:-20], "damaged gzip"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        load(path)


def test_a_missing_file_and_a_folder_are_told_apart(path):
    with pytest.raises(InputError, match="does not exist"):
        load(path)
    with pytest.raises(InputError, match="is a folder"):
        load(path.parent)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_before_and_after_unpacking(path, pack, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 2**20)
    path.write_bytes(pack(MINIMAL.encode() + b" " * 2**21))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        load(path)

"""Files as people save them, and files that cannot be read."""

import gzip
import json
import random

import pytest

from speedstats.core import decoding
from speedstats.formats import entries
from tests.stored import by_id, diff, optim, save, speeds, torchbench, values

pytestmark = pytest.mark.usefixtures("in_tmp")
TABLE = "name,dtype,value,unit,status\nnét,float32,1.25,ms,ok\nother,float16,0.5,s,oom\n"
ENCODINGS = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
LAYOUTS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
    "title": lambda text: "Time, by model\n\n" + text,
    "blank rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "capitals": lambda text: (
        text.title().replace("Float", "float").replace("Nét", "nét").replace("Other", "other")
    ),
    "quotes": lambda text: "\n".join(f'"{line}"'.replace(",", '", "') for line in text.split()),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_table_reads_the_same_however_it_was_saved(layout, encode):
    run = diff(TABLE, encode(layout(TABLE)))
    assert speeds(run) == {"nét dtype=float32": 1, "other dtype=float16": None}
    assert by_id(run, "failure")["other dtype=float16"] == "both"


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_so_do_json_our_own_result_and_the_configuration(encode):
    save(encode('suite = "s"\n[suites.s]\ntolerance = "50%"\n'), "speedstats.toml")
    own = diff(encode(json.dumps(torchbench({"a": 1.2}), indent=1))).result
    run = diff(torchbench({"a": 1}), encode(json.dumps(own, indent=1)))
    assert by_id(run) == {"a": "same"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        ('{"metrics": {"a": 1', "cut short"),
        ("name,value,unit\na,1,ms\nb,2", "cut short"),
        ('name,value\n"a,1\n', "cut short or misquoted"),
        (gzip.compress(TABLE.encode())[:-9], "damaged gzip"),
        ("Dear maintainers,\nit is slow.\n", "not in a format that speedstats reads"),
        ({"metrics": {"a": {"b": 1}}}, "but is incomplete or invalid"),
        ({"format_version": 2, "cases": []}, "too new"),
        ("[" * 100_000, "nested more than the limit"),
        (b"\x81\x8d\xd8\xd8\x90", "save it as UTF-8"),
        (gzip.compress(b"[" + b"[]," * 6_000_000), "limit of 5,000,000 lists"),
        ("name\tvalue\na\t1,234\n", "decimal comma or a thousands separator"),
        ("name;value\na;1.200\n", "decimal point or a thousands separator"),
        ("name,value\na,1:30\n", "'1:30' is not a number"),
        ("name,value\na,1.5\nb,1.2.3\n", "on line 3, '1.2.3' is not a number"),
        ("name,value\na,1,5\n", "3 cells under 2 titles"),
        ("name,value,Value\na,1,2\n", "two columns are named value"),
        ("name,value,unit\na,1,ms\na,2,MB\n", "given in both"),
        (torchbench({"a" * 3000: 1}), "a name of 1 to 2000"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 50 else "",
)
def test_a_bad_file_gets_its_cause_and_exit_2(content, cause):
    run = diff(TABLE, content)
    assert (run.status, run.result) == (2, None) and cause in run.err and "head" in run.err


def test_the_limits_hold(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 2**20)
    assert "limit of 1 MiB" in diff(gzip.compress(b" " * 2**22)).err
    monkeypatch.setattr(entries, "MAX_CASES", 10)
    assert "limit of 10 cases" in diff(torchbench(optim())).err


@pytest.mark.parametrize("seed", range(8))
def test_no_damage_gives_a_traceback(seed):
    rng = random.Random(seed)
    hyperfine = {"results": [{"command": "a", "mean": 1, "times": [1, 2.5], "exit_codes": [0]}]}
    dynamo = "dev,name,batch_size,speedup,abs_latency\ncuda,a,8,1.5,2\n"
    for text in [TABLE, dynamo, json.dumps(torchbench({"a": 1.5})), json.dumps(hyperfine)] * 5:
        at = rng.randrange(len(text))
        piece = rng.choice(["", '"', ",", "\n", "-", "0", "e999", "null", "\0", "9" * 400, "[]"])
        assert diff(text, text[:at] + piece + text[at + rng.randrange(3) :]).status in (0, 2, 3)


@pytest.mark.parametrize("seed", range(5))
def test_numbers_survive_a_trip_through_a_table(seed):
    rng = random.Random(seed)
    numbers = {f"case {n}": 10 ** rng.uniform(-12, 12) for n in range(50)}
    rows = [f"{name};{str(value).replace('.', ',')}" for name, value in numbers.items()]
    assert values(diff("\n".join(["name;value", *rows]))) == numbers

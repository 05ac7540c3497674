import pytest

from tests.running import write, write_on_fake_clock
from tests.stored import command
from tests.targets.support import build_wheel, isolate

pytestmark = pytest.mark.usefixtures("db")


def test_a_target_that_does_not_install_stops_no_other(in_tmp, monkeypatch):
    isolate(in_tmp, monkeypatch)
    for version, value in (("1.0", 2), ("1.1", 8), ("1.2.dev1", 2)):
        build_wheel(in_tmp, value, version=version)
    write_on_fake_clock("import tiny\ndef f(): return lambda: time.sleep(tiny.VALUE / 100)")
    write(
        """
        suites.nightly.matrix.workload = "w.py:f"
        nightly = { package = "tiny", reference = "1.0", builds = ["1.0.9", "nightly", "1.1"] }
        """,
        "speedstats.toml",
    )
    run = command("nightly", "--trials", "1", "--steps", "2", "--results", "out")
    assert run.status == 3 and "Alert 1, 1.0.9: It could not be run" in run.out, run.out + run.err
    assert "1.2.dev1" in command("history", "list").out and len([*in_tmp.glob("out/*")]) == 3
    assert "0.25" in command("history", "show", "w.py:f", "--branch", "1.1").out
    assert command("history", "release", "--against", "1.0").out.count("1.1 against 1.0") == 1


def test_the_matrix_crosses_builds_pythons_and_indexes():
    write(
        """
        [nightly]
        reference = "2.13.0"
        builds = ["nightly", "2.14.1"]
        python = ["3.11", "3.12"]
        indexes = ["cu130", "https://me:secret@index.test/{channel}simple"]
        """,
        "speedstats.toml",
    )
    lines = command("nightly", "--dry-run").out.splitlines()
    home = "https://download.pytorch.org/whl"
    assert lines[0] == (
        f"nightly, py3.11 cu130: torch>=0.dev0 from {home}/nightly/cu130 "
        f"against torch==2.13.0 from {home}/cu130"
    )
    assert (
        len(lines) == 8 and "index.test/nightly/simple" in lines[1] and "secret" not in str(lines)
    )


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("", "has no [nightly]"),
        ('nightly = { reference = "torch", builds = ["2.14.1"] }', "Pin it"),
        ('nightly = { reference = "2.13.0", builds = ["nightly"] }', "channel needs an index"),
        ('nightly = { reference = "2.13.0", builds = ["2.14.1", "nightli"] }', "Unknown target"),
    ],
)
def test_bad_settings_are_refused_before_anything_runs(config, cause):
    write(config, "speedstats.toml")
    run = command("nightly")
    assert run.status == 2 and cause in run.err

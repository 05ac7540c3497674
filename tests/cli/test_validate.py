import json

from click.testing import CliRunner

from speedstats.cli.main import main
from tests.reports.examples import minimal_document


def write(path, document):
    path.write_text(json.dumps(document))
    return str(path)


def test_a_valid_file_exits_0(tmp_path):
    good = write(tmp_path / "good.json", minimal_document())
    run = CliRunner().invoke(main, ["validate", good])
    assert (run.exit_code, run.stdout) == (0, f"{good} is valid.\n")


def test_every_file_is_checked_and_every_fault_named(tmp_path):
    document = minimal_document() | {"outcome": "fine"}
    document["cases"][0]["candidate"]["value"] = "140"
    bad = write(tmp_path / "bad.json", document)
    good = write(tmp_path / "good.json", minimal_document())
    run = CliRunner().invoke(main, ["validate", bad, str(tmp_path / "absent.json"), good])
    assert (run.exit_code, run.stdout) == (2, f"{good} is valid.\n")
    for words in ["$.outcome: 'fine'", "$.cases[0].candidate.value: '140'", "does not exist"]:
        assert words in run.stderr


def test_no_file_is_bad_usage():
    assert CliRunner().invoke(main, ["validate"]).exit_code == 2

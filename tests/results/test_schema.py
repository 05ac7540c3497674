import json

import jsonschema
import pytest

from schemas import generate
from speedstats.results import schema
from tests.reports.examples import minimal_document

SCHEMA_FILES = sorted(generate.FOLDER.glob("*.json"))


def test_the_published_schemas_are_those_that_the_records_generate():
    published = {path.name: path.read_text() for path in SCHEMA_FILES}
    assert published == generate.generate(), "Run `python schemas/generate.py`."


@pytest.mark.parametrize("path", SCHEMA_FILES, ids=lambda path: path.name)
def test_a_published_schema_is_valid_and_describes_every_field(path):
    published = json.loads(path.read_text())
    jsonschema.Draft7Validator.check_schema(published)
    for name, record in {"root": published, **published["definitions"]}.items():
        # A dataclass without a docstring gets its signature as one.
        assert record["description"].endswith("."), name
        for key, node in record["properties"].items():
            assert "description" in node or "$ref" in node, f"{name}.{key} needs a docstring."


@pytest.mark.parametrize("key", ["format_version", "kind", "outcome", "complete", "cases"])
def test_a_result_needs_its_main_fields(key):
    document = minimal_document()
    del document[key]
    assert schema.faults(document) == [f"$: {key!r} is a required property"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"verdict": "quick"}, "$.cases[0].verdict: 'quick' is not one of"),
        ({"confirmed": 1}, "$.cases[0].confirmed: 1 is not of type"),
        ({"candidate": None}, "$.cases[0].candidate: null is not of type"),
        ({"candidate": {}}, "$.cases[0].candidate: 'status' is a required"),
        ({"baseline": {"status": "ok", "value": -1}}, "$.cases[0].baseline.value: -1 is less"),
        ({"baseline": {"status": "ok", "value": True}}, "$.cases[0].baseline.value: true is not"),
        ({"relative_speed": {"estimate": 0}}, "$.cases[0].relative_speed.estimate: 0 is less"),
        ({"params": {"a\x1b.b": []}}, r"$.cases[0].params['a\x1b.b']: [] is not of type"),
    ],
)
def test_a_fault_is_named_by_its_path(change, fault):
    document = minimal_document()
    document["cases"][0] |= change
    [found] = schema.faults(document)
    assert found.startswith(fault)


def test_long_values_and_long_lists_of_faults_are_cut():
    faults = schema.faults(minimal_document() | {"cases": ["x" * 10_000] * 1000})
    assert len(faults) == schema.MAX_FAULTS + 1
    assert faults[-1] == "and more"
    assert max(map(len, faults)) < 100

import dataclasses
import types
import typing

import jsonschema
import pytest

from speedstats.results import records, schema
from tests.reports.examples import minimal_document

DEFINITIONS = schema.schema()["definitions"] | {"Result": schema.schema()}
RECORDS = {name: each for name, each in vars(records).items() if dataclasses.is_dataclass(each)}
JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def allowed_by_hint(hint):
    """JSON types, enum values and record names, in one set."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return set().union(*map(allowed_by_hint, arguments))
    if origin is typing.Literal:
        return set(arguments)
    if origin is tuple:
        return {("array", each) for each in allowed_by_hint(arguments[0])}
    if origin is dict:
        return {("map", each) for each in allowed_by_hint(arguments[1])} - {("map", "integer")}
    return {JSON_TYPES.get(hint, hint.__name__)}


def allowed_by_schema(node):
    if "allOf" in node:
        return allowed_by_schema(node["allOf"][0]) - ({"null"} if "type" in node else set())
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        return {name, "null"} if "null" in DEFINITIONS[name]["type"] else {name}
    if "enum" in node:
        return {value or "null" for value in node["enum"]}
    if "items" in node:
        return {("array", each) for each in allowed_by_schema(node["items"])}
    if "additionalProperties" in node:
        return {("map", each) for each in allowed_by_schema(node["additionalProperties"])}
    return set(node["type"]) if isinstance(node["type"], list) else {node["type"]}


def test_the_schema_is_a_valid_schema_with_a_definition_for_each_record():
    jsonschema.Draft7Validator.check_schema(schema.schema())
    assert DEFINITIONS.keys() == RECORDS.keys()


@pytest.mark.parametrize("name", RECORDS)
def test_fields_and_their_types_match_the_record(name):
    properties = DEFINITIONS[name]["properties"]
    hints = typing.get_type_hints(RECORDS[name])
    assert {key: allowed_by_schema(node) for key, node in properties.items()} == {
        key: allowed_by_hint(hint) for key, hint in hints.items()
    }
    assert all("description" in node or "$ref" in node for node in properties.values())


@pytest.mark.parametrize("name", RECORDS)
def test_fields_without_a_default_are_required(name):
    without_default = {
        field.name
        for field in dataclasses.fields(RECORDS[name])
        if field.default is field.default_factory is dataclasses.MISSING
    }
    assert set(DEFINITIONS[name].get("required", [])) - {"format_version"} == without_default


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

"""Generates the JSON Schemas in this folder from the records: `python schemas/generate.py`.

A field's type and markers give its constraints, and its docstring gives its description.

`msgspec.json.schema` would write each optional field with `anyOf`. A validator then reports only
that no alternative fits, and not what is wrong with the value.
"""

import ast
import dataclasses
import inspect
import itertools
import json
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, is_typeddict

from speedstats.plan.config import Config
from speedstats.results.annotations import (
    ONE_OR_MORE,
    REQUIRED,
    Schema,
    WrittenAs,
    fields_by_key,
    find_marker,
    unwrap,
)
from speedstats.results.records import Result

Node = dict[str, Any]

FOLDER = Path(__file__).parent
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}


class SchemaBuilder:
    """Builds a draft 7 schema for a record and all the records in it."""

    def __init__(self, *, allow_null: bool, allow_unknown_keys: bool) -> None:
        self._allow_null = allow_null
        self._allow_unknown_keys = allow_unknown_keys
        self._definitions: dict[str, Node] = {}
        self._nullable_records: set[type] = set()

    def build(self, root: type, title: str) -> Node:
        # A record's definition allows null if any field does. The first pass finds those records.
        self._record(root)
        self._definitions.clear()
        return {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "$comment": f"Generated from {root.__module__} by schemas/generate.py. Do not edit.",
            "title": title,
            **self._record(root),
            "definitions": self._definitions,
        }

    def _record(self, record: type) -> Node:
        fields, docstrings = fields_by_key(record), _field_docstrings(record)
        node: Node = {
            "description": _one_line(record.__doc__ or ""),
            "type": ["object", "null"] if record in self._nullable_records else "object",
        }
        if required := [key for key in fields if _is_required(record, *fields[key])]:
            node["required"] = required
        if not self._allow_unknown_keys:
            node["additionalProperties"] = False
        node["properties"] = {}
        for key, (name, hint) in fields.items():
            description = {"description": docstrings[name]} if name in docstrings else {}
            node["properties"][key] = _isolate_reference(description | self._hint(hint))
        return node

    def _hint(self, hint: Any, *, nullable: bool = False) -> Node:
        plain, markers = unwrap(hint)
        if written := find_marker(markers, WrittenAs):
            return self._hint(written.hint, nullable=nullable)
        node = self._type(plain, nullable=nullable)
        if ONE_OR_MORE in markers:
            item = node["items"]
            node = {"if": {"type": "array"}, "then": {"minItems": 1, "items": item}, "else": item}
        for marker in markers:
            if isinstance(marker, Schema):
                node |= marker.keywords
        if "enum" in node:
            node.pop("type", None)  # A wrong value would be reported twice.
        return node

    def _type(self, plain: Any, *, nullable: bool) -> Node:
        origin, arguments = get_origin(plain), get_args(plain)
        if origin in (Union, UnionType):
            return self._union(arguments)
        if origin is Literal:
            return {"enum": [*arguments, None] if nullable else [*arguments]}
        if dataclasses.is_dataclass(plain) or is_typeddict(plain):
            return self._reference(plain, nullable=nullable)
        if origin is tuple:
            node = {"type": "array", "items": self._hint(arguments[0])}
        elif origin in (dict, Mapping):
            keys, values = map(self._hint, arguments)
            node = {"type": "object", "additionalProperties": values}
            if "pattern" in keys:
                node["propertyNames"] = {"pattern": keys["pattern"]}
        else:
            node = {"type": _JSON_TYPES[plain]}
        return node | {"type": [node["type"], "null"]} if nullable else node

    def _union(self, members: tuple[Any, ...]) -> Node:
        nullable = self._allow_null and NoneType in members
        others = [member for member in members if member is not NoneType]
        if len(others) == 1:
            return self._hint(others[0], nullable=nullable)
        if float in others and int in others:
            others.remove(int)  # Every integer is a number.
        names = [_JSON_TYPES[member] for member in others]
        return {"type": [*names, "null"] if nullable else names}

    def _reference(self, record: Any, *, nullable: bool) -> Node:
        if nullable:
            self._nullable_records.add(record)
        if record.__name__ not in self._definitions:
            self._definitions[record.__name__] = self._record(record)
        node = {"$ref": f"#/definitions/{record.__name__}"}
        if record in self._nullable_records and not nullable:
            return _isolate_reference({"type": "object", **node})
        return node


def _isolate_reference(node: Node) -> Node:
    """Move a `$ref` into `allOf` if it has other keywords beside it, which draft 7 would ignore."""
    others = {keyword: value for keyword, value in node.items() if keyword != "$ref"}
    if others and "$ref" in node:
        return others | {"allOf": [{"$ref": node["$ref"]}]}
    return node


def _is_required(record: type, name: str, hint: Any) -> bool:
    if not dataclasses.is_dataclass(record):
        return name in vars(record)["__required_keys__"]
    field = record.__dataclass_fields__[name]
    missing = dataclasses.MISSING
    has_default = field.default is not missing or field.default_factory is not missing
    return not has_default or REQUIRED in unwrap(hint)[1]


def _field_docstrings(record: type) -> dict[str, str]:
    """Read the string below each field from the source, because Python does not keep it."""
    [definition] = ast.parse(inspect.getsource(record)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings: dict[str, str] = {}
    # A TypedDict forgets its bases, so they too are read from the source.
    for name in (base.id for base in definition.bases if isinstance(base, ast.Name)):
        if is_typeddict(base := getattr(inspect.getmodule(record), name)):
            docstrings |= _field_docstrings(base)
    for pair in itertools.pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                docstrings[name] = _one_line(text)
    return docstrings


def _one_line(docstring: str) -> str:
    return " ".join(docstring.split())


def generate() -> dict[str, str]:
    """Return the text of each schema file, by file name."""
    for_result = SchemaBuilder(allow_null=True, allow_unknown_keys=True)
    # TOML has no null, and an unknown key in a configuration is most likely a typing mistake.
    for_config = SchemaBuilder(allow_null=False, allow_unknown_keys=False)
    schemas = {
        "result.schema.json": for_result.build(Result, "speedstats result"),
        "config.schema.json": for_config.build(Config, "speedstats configuration"),
    }
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for file_name, text in generate().items():
        (FOLDER / file_name).write_text(text)

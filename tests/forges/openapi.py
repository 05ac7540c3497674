"""Checking a request against GitHub's OpenAPI description."""

import functools
import re

import jsonschema

from tests.forges.downloads import npm_json


@functools.cache
def _description():
    document = npm_json("openapi", "24.0.0", "generated/api.github.com.json")
    routes = [
        (re.compile(re.sub(r"\{[^}]+\}", "[^/]+", template)), template, operations)
        for template, operations in document["paths"].items()
    ]
    return document["components"], sorted(routes, key=lambda route: route[1].count("{"))


def faults(method, path, query, body):
    components, routes = _description()
    found = (ops.get(method.lower()) for pattern, _, ops in routes if pattern.fullmatch(path))
    if not (operation := next(filter(None, found), None)):
        return [f"GitHub has no {method} {path}"]
    parameters = [
        components["parameters"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each
        for each in operation.get("parameters", [])
    ]
    known = {each["name"] for each in parameters if each["in"] == "query"}
    wrong = [f"{path} takes no ?{name}" for name in query if name not in known]
    if "requestBody" not in operation:
        return wrong + ([f"{method} {path} takes no body"] if body else [])
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    closed = {**schema, "additionalProperties": False, "components": components}
    return wrong + [error.message for error in jsonschema.Draft4Validator(closed).iter_errors(body)]

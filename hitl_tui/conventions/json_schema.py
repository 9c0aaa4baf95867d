"""Reading JSON Schemas: whether a value fits one, and a value to start from."""

import json
from functools import lru_cache
from typing import Any

from hitl_tui.text import one_line

BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "null": None}


def problem(schema: Any, value: Any, at: str = "") -> str | None:
    """The field that does not fit, and why."""
    return _problem(json.dumps([schema, value]), at)


@lru_cache(maxsize=16)  # the pauses of one node have one schema, and mostly get one answer
def _problem(both: str, at: str) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    schema, value = json.loads(both)
    try:
        # An empty registry, so that a $ref in a stored schema fetches nothing.
        kind = validators.validator_for(schema, default=Draft202012Validator)
        error = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(value))
    except Exception as broken:  # the schema is stored data, and may be anything
        return f"its schema cannot be checked ({one_line(str(broken), 80)})"
    if error is None:
        return None
    field = ".".join(filter(None, (at, *map(str, error.absolute_path))))
    return one_line(f"{field}: {error.message}" if field else error.message)


def resolve(schema: Any, root: Any) -> dict[str, Any]:
    """The schema, with a local $ref followed."""
    if not isinstance(schema, dict):
        return {}
    target = root if isinstance(schema.get("$ref"), str) else {}
    for part in str(schema.get("$ref")).split("/")[1:]:
        target = target.get(part, {}) if isinstance(target, dict) else {}
    rest = {key: value for key, value in schema.items() if key != "$ref"}
    return (target if isinstance(target, dict) else {}) | rest


def properties(schema: Any, root: Any) -> dict[str, dict[str, Any]]:
    found = resolve(schema, root).get("properties")
    return {k: resolve(v, root) for k, v in found.items()} if isinstance(found, dict) else {}


def options(schema: dict[str, Any], root: Any) -> list[dict[str, Any]]:
    """The members of a union, or the schema itself."""
    members = schema.get("anyOf") or schema.get("oneOf")
    return [resolve(member, root) for member in members] if isinstance(members, list) else [schema]


def choices(schema: dict[str, Any], root: Any) -> tuple[Any, ...]:
    """Every value that fits, if they can be listed."""
    found: list[Any] = []
    for option in options(schema, root):
        listed = [option["const"]] if "const" in option else option.get("enum")
        if listed is None:
            listed = {"boolean": [True, False], "null": [None]}.get(str(option.get("type")))
        if not isinstance(listed, list):
            return ()
        found += listed
    return tuple(found)


def example(schema: Any, root: Any, depth: int = 4) -> Any:
    schema = resolve(schema, root)
    if schema.get("default") is not None or ("default" in schema and "type" not in schema):
        return schema["default"]
    schema = options(schema, root)[0]
    if schema.get("type") != "boolean" and (listed := choices(schema, root)):
        return listed[0]
    if schema.get("type") == "array":
        return []
    if schema.get("type") == "object" or "properties" in schema:
        fields = properties(schema, root) if depth else {}
        return {key: example(field, root, depth - 1) for key, field in fields.items()}
    return BLANKS.get(str(schema.get("type")))

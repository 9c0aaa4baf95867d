"""Reading JSON Schemas: whether a value fits one, and a draft to start from."""

import json
from functools import lru_cache
from typing import Any

from hitl_tui.model.drafts import ANY_VALUE, Blank, blank
from hitl_tui.model.text import brief, one_line

OBJECT = {"type": "object"}
BLANKS = {"string": "text", "integer": "whole number", "number": "number", "array": "list"}


def problem(schema: Any, value: Any, at: str = "") -> str | None:
    """The field that does not fit, and why."""
    return _problem(json.dumps([schema, value]), at)


@lru_cache(maxsize=16)  # A bulk decision checks the same schema and value many times.
def _problem(both: str, at: str) -> str | None:
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry

    schema, value = json.loads(both)
    try:
        # An empty registry, so that a $ref in a stored schema fetches nothing.
        kind = validators.validator_for(schema, default=Draft202012Validator)
        error = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(value))
    except Exception as broken:  # The schema is stored data, and may be anything.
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


def has_default(schema: dict[str, Any]) -> bool:
    """Pydantic gives `x: int = None` a default that does not fit its own type."""
    return schema.get("default") is not None or ("default" in schema and "type" not in schema)


def required(schema: Any, root: Any) -> list[Any]:
    names = resolve(schema, root).get("required")
    return names if isinstance(names, list) else []


def draft(schema: Any, root: Any, depth: int = 4) -> Any:
    """The schema's own defaults, and a blank for whatever else it requires."""
    schema = resolve(schema, root)
    if has_default(schema):
        return schema["default"]
    if len(listed := choices(schema, root)) == 1:
        return listed[0]
    if depth and (fields := properties(schema, root)):
        wanted = (k for k in fields if has_default(fields[k]) or k in required(schema, root))
        return {key: draft(fields[key], root, depth - 1) for key in wanted}
    return blank_for(schema, root)


def blank_for(schema: dict[str, Any], root: Any) -> Blank:
    if listed := choices(schema, root):
        words = [brief(choice, 30) for choice in listed[:6]] + ["…"] * (len(listed) > 6)
        return blank(" or ".join(words).replace("<", "‹").replace(">", "›"))
    kinds = [option.get("type") for option in options(schema, root)]
    if not kinds or not all(isinstance(kind, str) and kind.isalpha() for kind in kinds):
        return ANY_VALUE
    return blank(" or ".join(dict.fromkeys(BLANKS.get(str(kind), str(kind)) for kind in kinds)))

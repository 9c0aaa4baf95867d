"""Turns JSON that the operator has added into the type that the graph's code declares for it."""

import base64
import inspect
import typing
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, NotRequired, Required, Union, get_args, get_origin

from langchain_core.messages import BaseMessage, convert_to_messages
from pydantic import BaseModel, TypeAdapter

from hitl_tui.model import Refused
from hitl_tui.model.diff import ABSENT, changes
from hitl_tui.model.text import brief
from hitl_tui.runners.python.values import SEQUENCES, as_plain

# A model's fields are shown by name, and not by alias. The project may have an old pydantic.
_TAKES_NAMES = "by_name" in inspect.signature(TypeAdapter.validate_python).parameters
BY_NAME: dict[str, Any] = {"by_name": True} if _TAKES_NAMES else {}


def misfit(path: str, why: str) -> Refused:
    return Refused(f"The edit does not fit: {path.lstrip('.') or 'the value'}: {why}.")


def _options(declared: Any) -> list[Any]:
    """The members of a union, or else the type itself. None is left out."""
    origin, arguments = get_origin(declared), get_args(declared)
    if origin in (Annotated, Required, NotRequired):
        return _options(arguments[0])
    if origin in (Union, UnionType):
        return [option for argument in arguments for option in _options(argument)]
    return [] if declared is NoneType else [declared]


def _is_a(declared: Any, kind: Any) -> bool:
    origin = get_origin(declared) or declared
    return isinstance(origin, type) and issubclass(origin, kind)


def key_type(declared: Any) -> Any:
    mappings = [option for option in _options(declared) if _is_a(option, Mapping)]
    return get_args(mappings[0])[0] if len(mappings) == 1 and get_args(mappings[0]) else Any


def member_type(declared: Any, key: str | int) -> Any:
    """The type of a field, of a mapping's value or of a list's item. Any, if it is not known."""
    if len(options := _options(declared)) != 1:
        return Any
    [owner] = options
    if arguments := [argument for argument in get_args(owner) if argument is not Ellipsis]:
        is_fixed = _is_a(owner, tuple) and isinstance(key, int) and key < len(arguments)
        return arguments[int(key) if is_fixed else -1]
    if _is_a(owner, BaseModel):
        return owner.model_fields[key].annotation if key in owner.model_fields else Any
    try:
        return typing.get_type_hints(owner).get(str(key), Any)
    except (NameError, TypeError):  # An annotation names something that was never imported.
        return Any


def fits_other(value: Any, kind: type, declared: Any) -> bool:
    """Whether an edit has made a value into another member of its union, as from Card to Bank."""
    options = _options(declared)
    if len(options) < 2 or kind not in options:
        return False
    try:
        _converted(value, kind, "")
    except Refused:
        return True
    return False


def as_declared(value: Any, declared: Any, path: str) -> Any:
    options = _options(declared)
    if value is None or not options or any(kind in options for kind in (Any, object, type(value))):
        return value
    if len(options) == 1:
        return _converted(value, options[0], path)
    fitting = {}
    for option in options:
        with suppress(Refused):
            converted = _converted(value, option, path)
            fitting[type(converted)] = converted
    if len(fitting) != 1:
        names = " or a ".join(kind.__name__ for kind in fitting)
        raise misfit(path, f"it could be a {names}" if fitting else "it fits none of its types")
    return fitting.popitem()[1]


def _converted(value: Any, kind: Any, path: str) -> Any:
    def member(key: str | int, item: Any) -> Any:
        return as_declared(item, member_type(kind, key), f"{path}.{key}")

    origin = get_origin(kind) or kind
    if isinstance(value, dict) and _is_a(kind, Mapping):
        return {as_declared(k, key_type(kind), path): member(k, v) for k, v in value.items()}
    if isinstance(value, list) and origin in (*SEQUENCES, Sequence):
        container = list if origin is Sequence else origin
        return container(member(index, item) for index, item in enumerate(value))
    name = getattr(kind, "__name__", kind)
    try:
        if kind is bytes:
            return base64.b64decode(value, validate=True)
        if _is_a(kind, BaseMessage):
            return convert_to_messages([value])[0]
        converted = TypeAdapter(kind).validate_python(value, **BY_NAME)
    except Exception:  # The value does not fit, or pydantic does not know the type.
        raise misfit(path, f"{brief(value, 60)} cannot be made a {name}") from None
    for change in changes(as_plain(converted), value) if isinstance(value, dict) else ():
        # Pydantic drops a field that it does not know.
        if change.old is ABSENT and not _is_alias(converted, change.field):
            raise misfit(f"{path}.{change.field}", f"a {name} has no such field")
    return converted


def _is_alias(model: Any, name: str) -> bool:
    fields = type(model).model_fields.values() if isinstance(model, BaseModel) else ()
    return any(field.alias == name for field in fields)

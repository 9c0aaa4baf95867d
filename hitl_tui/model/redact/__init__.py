"""Masks secrets in whatever leaves the operator's screen or is shown beside a request.

A secret is found by the name of its field (`names.py`) or by the form of its text (`forms.py`).
Mask first and shorten afterwards: half of a token no longer has a token's form.
"""

import re
from typing import Any

from hitl_tui.model.redact.forms import MASK, learn_secrets, masked_text
from hitl_tui.model.redact.names import is_secret_name

__all__ = ["MASK", "learn_secrets", "masked", "masked_text", "secret_fields", "without_password"]

# A lone address may have any character in its password, even those that end a URL in a sentence.
_URL_PASSWORD = re.compile(r"\A((?:(?!://).)*+://[^/:]*+:).+(?=@)", re.DOTALL)
_KEYWORD_PASSWORD = re.compile(r"((?<!\S)password\s*+=\s*+)(?:'(?:\\.|[^'])*+'?|(?:\\.|\S)++)")


def masked(value: Any, name: str = "") -> Any:
    """A copy of JSON data without its secrets. `name` is the field that holds the value."""
    if value is None or isinstance(value, bool) or value == "":
        return value
    if is_secret_name(name):
        return MASK
    if isinstance(value, str):
        return masked_text(value)
    if isinstance(value, list):
        is_pair = len(value) == 2 and isinstance(value[0], str)  # It may be an HTTP header.
        return [masked(item, value[0] if is_pair and n else "") for n, item in enumerate(value)]
    if isinstance(value, dict):
        # Headers and variables often come as {"name": "API_KEY", "value": ...}.
        label = str(value.get("name", value.get("key", "")))
        return {
            masked_text(key): masked(item, label if key == "value" else key)
            for key, item in value.items()
        }
    return value


def secret_fields(fields: dict[str, Any]) -> list[str]:
    """The names of the fields that are a secret, or hold one at any depth."""
    return [name for name, value in fields.items() if masked(value, name) != value]


def without_password(address: str) -> str:
    """A URL or a PostgreSQL connection string, fit to be shown."""
    for pattern in (_URL_PASSWORD, _KEYWORD_PASSWORD):
        address = pattern.sub(rf"\1{MASK}", address)
    return masked_text(address)

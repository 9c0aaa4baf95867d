"""Secrets inside a text, such as an error, a command or a connection string.

The time is linear in the text's length, since a payload may be large and anyone may have written
it. So each pattern can begin only once in a word, and does not rescan what the next match reads.
"""

import re
from collections.abc import Mapping
from typing import Any

from hitl_tui.model.redact.names import is_secret_name

MASK = "********"

_TOKEN_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|lsv2_|ls__|hf_"
    r"|gsk_|xai-|pplx-|tvly-|r8_|pcsk_|npm_|pypi-|shp(?:at|ss|ca)_|do[opr]_v1_|dapi|AIza|GOCSPX-"
    r"|sq0(?:atp|csp)-|lin_api_|ntn_"
)
# In each of these the one group that matches is the secret.
_FORMS = re.compile(
    rf"""
      ://[^\s/:"'\[]*+:(?!\d++[/?\#"',;)])((?:(?!://)[^\s"])+)@   # a password in a URL
    | ://([\w-]{{20,}}+)@                                       # a token in place of the user
    | /(?:services/T\w++/B\w++|api/webhooks/\d++)/([\w-]++)     # a Slack or Discord webhook
    | /bot(\d++:[\w-]{{30,}})                                   # a Telegram bot
    | <\w{{0,30}}(?i:password|secret|token|api_?key)>([^<]++)(?=</)  # XML
    | (-----BEGIN[A-Z ]{{0,20}}PRIVATE\ KEY(?s:.*?)(?:-----END[A-Z ]*+-----|\Z))
    | (?:(?<![\w-])|(?<=\\n))(?:
          [Bb]earer\ ++(?![a-z]++(?![\w-]))([\w.~+/=-]++)       # but not "Bearer token"
        | (eyJ[\w-]{{8,}}+\.[\w-]*+\.[\w.-]*+)                  # a JSON Web Token
        | ((?:{_TOKEN_PREFIXES})(?=[\w-]{{0,40}}[A-Z\d])[\w-]{{20,}}+)
        | ((?:SG|ya29|hvs)\.[\w.-]{{20,}}+|A[KS]IA[A-Z\d]{{16}}\b)
        | (?:PASSWORD|IDENTIFIED\ BY)\ '([^']++)                # SQL
        | (?:-u|--user)\ ['"]?[\w.@-]++:([^\s'"]++)             # curl
        | (?i:password|api\ key)(?:\ is|\ provided)?:?\ ['"]?     # in a sentence, if it has a digit
          (?=[^\s\d]{{0,40}}\d)((?=\d{{0,40}}[A-Za-z])[^\s'"]{{6,}}+)
    )
    """,
    re.VERBOSE,
)
# `name=`, `"name": ` or `--name `, up to where the value begins.
_NAMED = re.compile(
    r"""(?<![\w-])(?P<option>--)?(?P<name>[\w-]++)
    (?: (?P<quote>\\?["'])?\]?[ \t]*+(?P<sign>=>|=(?!=)|:(?!:|//))[ \t]*+
      | (?P<pair>["'],[ ]?(?=b?["'][^"']*+["'][)\]]))  # as in the header ("x-api-key", "...")
      | (?(option)[ ](?!-)|(?!))
    )""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""b?(?:"((?:\\.|[^"\\])*+)|'((?:\\.|[^'\\])*+)|\\"((?:(?!\\").)*+)|\\'((?:(?!\\').)*+))"""
)
_IN_QUERY = re.compile(r"""[^\s&"']*""")
_TO_SEMICOLON = re.compile(r"""[^\n;"']*""")
_TO_LINE_END = re.compile(r"""[^\n"']*""")
_TO_SPACE = re.compile(r"(?:\\ |\S)*")
_BRACKET = re.compile(r"[\[\]{}()]")
_CLOSING = "\"')]},.;"
_HEADERS_WITH_SPACES = ("authorization", "cookie")
_SECRET_IN_QUERY = re.compile(r"sig|[\w-]*signature|appid", re.IGNORECASE)
# "Unexpected token: <" and "Missing key: amount" are sentences, and not assignments.
_COMMON_WORDS = ("key", "token", "auth", "pass", "pin", "credentials")
_SHORTEST_TOKEN = 16
# A path, or a password such as "postgres", turns up in too many harmless texts to be masked there.
_DISTINCTIVE = re.compile(r"(?![/~.])(?:.{16}|(?=.{8})(?=.*\d)(?=.*\D))")
_known: list[str] = []  # The longest comes first, since one secret may contain another.


def masked_text(text: str) -> str:
    """The text with each secret in it replaced by MASK, and the rest as it was."""
    for secret in _known:
        text = text.replace(secret, MASK)
    return _mask_named_values(_FORMS.sub(_mask_group, text))


def learn_secrets(variables: Mapping[str, Any]) -> None:
    """From now on these values are masked wherever they turn up, even without their names."""
    for name, value in variables.items():
        if isinstance(value, dict):
            learn_secrets(value)
        elif isinstance(value, str) and is_secret_name(name) and _DISTINCTIVE.match(value):
            _known[:] = sorted({*_known, value}, key=len, reverse=True)


def _mask_group(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def _mask_named_values(text: str) -> str:
    pieces, copied, position = [], 0, 0
    while named := _NAMED.search(text, position):
        position = named.end()
        if not (span := _secret_after(named)):
            continue
        start, position = span
        # A value such as `...` or `********` hides nothing.
        if any(map(str.isalnum, text[start:position])):
            pieces += [text[copied:start], MASK]
            copied = position
    return "".join([*pieces, text[copied:]])


def _secret_after(named: re.Match[str]) -> tuple[int, int] | None:
    """Where the value after a name begins and ends, if the name makes it a secret."""
    text, name, start = named.string, named["name"], named.end()
    before = text[named.start() - 1] if named.start() else ""
    in_query = before in ("?", "&") and named["sign"] == "="
    if not (is_secret_name(name) or (in_query and _SECRET_IN_QUERY.fullmatch(name))):
        return None
    if named["pair"] and name.lower() in _COMMON_WORDS:  # It is a list such as ["key", "value"].
        return None
    if in_query:
        return _span(_IN_QUERY, text, start)
    if quoted := _QUOTED.match(text, start):
        start, end = quoted.span(quoted.lastindex or 0)
    elif text.startswith(("{", "[", "("), start):
        end = _end_of_brackets(text, start)
    elif before == ";" and named["sign"] == "=":
        end = _span(_TO_SEMICOLON, text, start)[1]
    elif named["sign"] == ":" and name.lower().endswith(_HEADERS_WITH_SPACES):
        end = _span(_TO_LINE_END, text, start)[1]
    else:
        word = text[slice(*_span(_TO_SPACE, text, start))].rstrip(_CLOSING)
        if word.lower() in ("true", "false", "none", "null"):
            return None
        end = start + len(word)
    is_sentence = named["sign"] == ":" and not named["quote"] and name.lower() in _COMMON_WORDS
    return None if is_sentence and end - start < _SHORTEST_TOKEN else (start, end)


def _span(pattern: re.Pattern[str], text: str, start: int) -> tuple[int, int]:
    match = pattern.match(text, start)
    return match.span() if match else (start, start)


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] in "[{(" else -1
        if not depth:
            return bracket.end()
    return len(text)

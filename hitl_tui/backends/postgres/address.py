"""Each way to write a PostgreSQL address as one URL, so that no other module knows the rest."""

import os
import re
from urllib.parse import quote, urlencode

from hitl_tui.model import Refused
from hitl_tui.model.redact import without_password

_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")  # SQLAlchemy adds the driver after a plus.
_KEYWORD = re.compile(
    r"(?i)(?:^|[\s;,])(?:host|hostaddr|port|dbname|user|password|pwd|service)\s*="
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# It quotes nothing, since any word of a mistyped string may be a part of its password.
MISTYPED = (
    "The database's connection string is not valid. It takes libpq's keywords, in lower case and"
    " with spaces between them, and quotes around a value that has spaces:"
    " host=db.internal dbname=shop user=ann password='two words'"
)


def postgres_url(given: str) -> str | None:
    """With its `${NAME}` variables filled in. None if it is not a PostgreSQL address."""
    if scheme := _URL.match(given):
        rest = _VARIABLE.sub(lambda match: quote(_variable(match), safe=""), given[scheme.end() :])
        url = f"postgresql://{rest}"
        advice = "Percent-encode what is special in its password."
        _parsed(url, f"{without_password(url)} is not a valid URL. {advice}")
        return url
    return _url_of(_keywords(given)) if _KEYWORD.search(given) else None


def _parsed(address: str, complaint: str) -> dict[str, str]:
    try:
        from psycopg import ProgrammingError, conninfo

        return {key: str(value) for key, value in conninfo.conninfo_to_dict(address).items()}
    except ImportError:
        raise Refused("PostgreSQL needs hitl-tui's `postgres` extra to be installed.") from None
    except (ProgrammingError, UnicodeError):  # Its own text would quote the password.
        raise Refused(complaint) from None


def _keywords(given: str) -> dict[str, str]:
    keywords = _parsed(given, MISTYPED)
    # libpq reads `host=db;password=x` as one long host, which its errors would then quote.
    shown = (keywords.get(key, "") for key in ("host", "hostaddr", "port", "user", "dbname"))
    if any(re.search("=|:.*@", value) for value in shown):
        raise Refused(MISTYPED)
    return {key: _VARIABLE.sub(_variable, value) for key, value in keywords.items()}


def _url_of(keywords: dict[str, str]) -> str:
    keys = "user", "password", "host", "port", "dbname"
    user, password, host, port, name = (quote(keywords.pop(key, ""), safe="") for key in keys)
    login = f"{user}:{password}" if password else user
    place = f"{host}:{port}" if port else host
    url = f"postgresql://{login}@{place}/{name}" if login else f"postgresql://{place}/{name}"
    return f"{url}?{urlencode(keywords, quote_via=quote)}" if keywords else url


def _variable(match: re.Match[str]) -> str:
    if match[1] not in os.environ:
        raise Refused(f"The database's address needs the variable {match[1]}, which is not set.")
    return os.environ[match[1]]

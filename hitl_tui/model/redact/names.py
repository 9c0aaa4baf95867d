"""Whether a field's name says that it holds a secret. Names are judged word by word."""

import re
from functools import lru_cache

LONGEST_NAME = 100

_WORD = re.compile(r"[Ss]3|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # Only "S3" keeps its digit.
_SECRET = re.compile(
    r"\w*(?:password|passwd|passphrase|secret|token|credential|(?:api|access|secret|private)key)"
    r"|passwords|secrets|credentials|cookies?|authorization|bearer|jwt|dsn|pwd"
    r"|passcode|totp|otp|cvv|cvc|mnemonic"
)
# These are secrets in `db_pass` and `card_pin`, but not in `pass_rate` and `pin_message`.
_SECRET_IF_LAST = frozenset(("key", "auth", "pass", "pat", "pin", "pw"))
# A word before `key` or `token` that gives it another meaning, as in `sort_key`.
_OTHER_MEANING = re.compile(
    r"idempotency|idempotent|dedup\w*|sort|order|group|partition|shard|range|row|primary|foreign"
    r"|unique|composite|lookup|cache|object|s3|file|blob|routing|message|messages|state|input|output"
    r"|issue|project|ticket|translation|flag|feature|public|publishable|duplicate|missing"
    r"|page|next|continuation|pagination|max|min|num|per|first|last|stop|eos|bos|pad|boarding"
)
# A last word that makes the field a fact about a secret, as in `token_count` and `secret_name`.
_ABOUT = re.compile(
    r"(?:id|name|type|kind|arn|ref|path|file|url|uri|endpoint|count|limit|budget|usage|cost|length"
    r"|size|amount|balance|price|symbol|address|status|policy|method|provider|scope|version|prefix"
    r"|hint|error|exception|expire|expiry|expiration|ttl|second|day|date|time|at|by|required"
    r"|enabled|reason|owner|detail)s?"
)
# Words that only tell one secret from another, as in `stripe_key_live` and `api_key_v2`.
_VARIANT = re.compile(r"v|b|base|hex|pem|value|header|old|new|live|test|dev|staging|prod\w*")


def is_secret_name(name: str) -> bool:
    """True for `api_key`, `accessTokenV2` and `X-Auth`; false for `max_tokens` and `author`."""
    return len(name) <= LONGEST_NAME and _judge(name)


@lru_cache(maxsize=4096)  # Every thread of a graph has the same few names.
def _judge(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    while words and _VARIANT.fullmatch(words[-1]):
        words.pop()
    if not words or _ABOUT.fullmatch(words[-1]):
        return False
    for place, word in enumerate(words):
        before = words[place - 1] if place else ""
        if word in ("key", "token", "pass") and _OTHER_MEANING.fullmatch(before):
            continue
        is_key = word in ("key", "keys")
        if _SECRET.fullmatch(word) or (is_key and _SECRET.fullmatch(f"{before}key")):
            return True
        if word in _SECRET_IF_LAST and place == len(words) - 1:
            return True
    return False

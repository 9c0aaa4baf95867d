"""What counts as a secret, and what only looks like one."""

import pytest

from hitl_tui import settings
from hitl_tui.model.redact import MASK, masked, masked_text, secret_fields, without_password

SECRET = "Zq7vK2mXp9LwR4tYb6NcH8sDf3GjA5uE"
SECRET_NAMES = """
    password PGPASSWORD db_pass password_confirmation api_key apiKey APIKey x-api-key apikey key
    stripe_key_live api_key_billing access_token_v2 refreshToken csrftoken clientSecretProd jwt auth
    github_pat secret_key_base Authorization set-cookie sentry_dsn credentials card_pin
"""
HARMLESS_NAMES = """
    max_tokens token_count token_type tokenizer page_token sort_key idempotency_key idempotencyKey
    s3_key public_key key_points keyword monkey author authorized_by authorization_id auth_method
    secretary secret_name api_key_id passenger pass_rate path session_id langgraph_auth_user_id
"""


def test_a_field_is_judged_by_the_words_of_its_name():
    fields = dict.fromkeys(SECRET_NAMES.split() + HARMLESS_NAMES.split(), "x")
    assert secret_fields(fields) == SECRET_NAMES.split()


@pytest.mark.parametrize(
    "text",
    [
        "no route to postgresql://ann@corp:%s@db/shop, nor to redis://:%s@cache:6379",
        "https://%s@git.example/shop.git",
        "403 for 'https://maps.example/v1?q=a&key=%s&page=2'",
        "https://files.example/a?X-Amz-Signature=%s",
        "https://hooks.chat.example/services/T01/B02/%s",
        "Server=db;Password=%s;Database=shop",
        "host=db password = '%s' dbname=shop",
        "Authorization: %s\nAccept: */*",
        "it sent Bearer %s twice",
        "ValueError({'user': 'ann', 'client_secret': '%s'})",
        r'{"body": "{\"apiKey\": \"%s\", \"amount\": 5}"}',
        "DB_PASSWORD=%s deploy --token %s --yes && curl -u ann:%s shop.example",
        "ALTER ROLE ann PASSWORD '%s'",
        "<dbPassword>%s</dbPassword>",
        "Incorrect API key provided: %s",
        "Request([(b'x-api-key', b'%s'), (b'accept', b'*/*')], fields=['key', 'value'])",
    ],
)
def test_only_the_secret_part_of_a_text_is_masked(text):
    expected = text.replace("%s", MASK)
    assert masked_text(text.replace("%s", SECRET)) == masked_text(expected) == expected


@pytest.mark.parametrize(
    "form",
    [
        "sk-proj-%s",
        "ghp_%s",
        "lsv2_pt_%s",
        "eyJhbGciOiJIUzI1NiJ9.e30.%s",
        "-----BEGIN EC PRIVATE KEY-----\n%s\n-----END EC PRIVATE KEY-----",
    ],
)
def test_a_token_is_known_by_its_form_alone(form):
    assert masked_text(f"cannot use {form % SECRET} here") == f"cannot use {MASK} here"


@pytest.mark.parametrize(
    "text",
    [
        "Server=db;Password=two hush;",
        "Driver={x};Pwd={a;hush}",
        "Cookie: theme=dark; sid=hush",
        "{'credentials': {'ann': ['a'], 'bo': 'hush'}}",
        "amqp://ann:a@b/c#hush@queue/",
        'password="a \\" hush',
        "-----BEGIN PRIVATE KEY-----\nhush",
    ],
)
def test_a_secret_with_separators_in_it_is_masked_to_its_end(text):
    assert "hush" not in masked_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'amount'",
        "InvalidTokenError: it has expired",
        "Missing key: amount",
        "Reset the password for ann? Send a Bearer token.",
        "https://shop.example:8443/orders?email=ann@shop.example&sort_key=name",
        "order ORD-2026-004211, run 3f2b8c1e-9d4a-4e7b-a1c6-5f0e2d7b9a34, charge ch_" + SECRET,
        "sk-learn-compatible-estimators",
        "Client(max_tokens=100, api_key=None)",
        "context = { api_key = ... }",
    ],
)
def test_look_alikes_are_left_as_they_are(text):
    assert masked_text(text) == text


def test_secrets_are_found_at_any_depth():
    def payload(secret):
        variables = [{"name": "API_KEY", "value": secret}, {"name": "REGION", "value": "eu"}]
        return {"jobs": [{"env": variables, "login": {"pin": secret}}], "has_password": True}

    assert masked(payload(4821)) == payload(MASK)


def test_the_password_of_an_address_may_hold_anything():
    assert (
        without_password('postgresql://ann:12/ "x@y@db/shop') == f"postgresql://ann:{MASK}@db/shop"
    )
    assert without_password(r"password=a\ b), host=db") == f"password={MASK} host=db"


@pytest.mark.parametrize("piece", ["a://b:c", "a", "a-", "eyJaaaaaaaaa-", "key: ", "key= ", " "])
def test_a_long_text_that_almost_matches_everywhere_is_read_to_its_end(piece):
    """A pattern that rescanned the text from each place would not end."""
    text = piece * (300_000 // len(piece))
    assert masked_text(f"{text}\n. pwd={SECRET}").endswith(MASK)


def test_a_pair_and_a_tuple_are_masked_by_their_name():
    assert masked([["X-Api-Key", "abc"], ["Accept", "*/*"]]) == [
        ["X-Api-Key", MASK],
        ["Accept", "*/*"],
    ]
    assert masked_text("get(auth=('admin', 'abc'), timeout=5)") == f"get(auth={MASK}, timeout=5)"


def test_a_secret_from_the_settings_is_masked_without_its_name(tmp_path):
    (tmp_path / "hitl.toml").write_text("[graphs.g]\nconfigurable = {api_key = 'madeup91key'}")
    (tmp_path / "langgraph.json").write_text('{"env": ".env"}')
    (tmp_path / ".env").write_text(
        "PAY_TOKEN=madeup90token\nDB_PASSWORD=postgres\nUSER_ID=madeup89id"
    )
    settings.load(config=str(tmp_path / "hitl.toml")).environment()
    text = "401 for madeup91key, madeup90token and madeup89id on postgres"
    assert masked_text(text) == f"401 for {MASK}, {MASK} and madeup89id on postgres"

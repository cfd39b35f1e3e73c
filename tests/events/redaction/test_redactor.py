"""Replacing secrets with placeholders."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events.errors import BadInput
from hookledger.events.redaction.redactor import Redactor
from tests.events.fake_secrets import LOOK_ALIKES, SECRETS, fake

redactor = Redactor()
redact = redactor.text


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_removed_once_and_for_all(kind):
    text, secret = SECRETS[kind]

    redacted = redact(text)

    assert secret not in redacted
    assert "[REDACTED:" in redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_what_only_looks_secret_stays(text):
    assert redact(text) == text


def test_names_hosts_and_public_prefixes_stay():
    text = f"GITHUB_TOKEN=ghp_{fake(36)} psql postgres://app:{fake(12)}@db/app"

    assert redact(text) == "GITHUB_TOKEN=ghp_[REDACTED:github-token] psql postgres://app:[REDACTED:url-password]@db/app"


@pytest.mark.parametrize(
    "command",
    [
        "PASSWORD=abc123;reboot now",
        "PASSWORD= reboot now",
        "echo x://a:b;reboot now;@",
        "PASSWORD=abc123$(reboot now)",
        'PASSWORD="abc123 $(reboot now)"',
        'PASSWORD="`reboot now`"',
        "echo 'PASSWORD='; reboot now; echo ''",
        "echo 'a\nPASSWORD='; reboot now; echo ''",
        "echo Cookie: a=b; reboot now",
        "echo the password is `reboot now`",
        "echo -----BEGIN PRIVATE" + " KEY-----\nreboot now\necho -----END PRIVATE KEY-----",
    ],
)
def test_a_command_cannot_hide_in_a_secret(command):
    assert "reboot now" in redactor.command(command)


@pytest.mark.parametrize("before", ["line\n", "cell\t", "\x1b[1;32m"])
def test_an_escape_or_a_colour_code_before_a_secret_does_not_hide_it(before):
    for template in ("ghp_{}", "redis-cli -a {}", "pass={}"):
        text = before + template.format(secret := fake(36)) + "\nmore"

        for spelled in (text, json.dumps(text), json.dumps(json.dumps(text))):
            assert secret not in redact(spelled)
            assert "more" in redact(spelled)


def test_nested_values_are_known_by_their_keys():
    secret = fake(12)
    value = {"a": [{"password": secret}, {"name": "DB_PASSWORD", "value": secret}], f"ghp_{secret * 3}": 1, "tokens": 5}

    redacted = redactor.json(value)

    assert secret not in str(redacted)
    assert redacted["tokens"] == 5


def test_a_user_can_add_a_pattern():
    assert Redactor([r"ACME-(\d{6})"]).text("badge ACME-123456") == "badge ACME-[REDACTED:custom]"


def test_a_broken_pattern_is_named():
    with pytest.raises(BadInput, match=r"\(oops"):
        Redactor(["(oops"])


def test_lone_surrogates_and_nul_become_storable():
    assert redact("a\ud83d\0é") == "a??é"


PIECES = [text for text, _ in SECRETS.values()] + LOOK_ALIKES + list("\"'=:;\n \\`$(é") + ["password", "[REDACTED:"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=8).map("".join))
def test_redaction_is_idempotent_and_keeps_line_numbers(text):
    redacted = redact(text)

    assert redact(redacted) == redacted
    assert redacted.count("\n") == text.count("\n")


@given(st.lists(st.sampled_from(LOOK_ALIKES), max_size=4), st.sampled_from(sorted(SECRETS)))
def test_a_secret_is_found_among_other_lines(lines, kind):
    text, secret = SECRETS[kind]

    assert secret not in redact("\n".join([*lines, text, *lines]))

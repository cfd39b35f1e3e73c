"""Recorded text has no effect on a terminal."""

import json
import sys

import pytest

from hookledger.cli.terminal import print_json


@pytest.mark.parametrize(("text", "is_escaped"), [("\x9b2J", True), ("a\u202eb", True), ("Grüße", False)])
def test_json_keeps_its_value_and_sends_no_control_character(capsys, monkeypatch, text, is_escaped):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    print_json([text])

    printed = capsys.readouterr().out
    assert json.loads(printed) == [text] and printed.isascii() == is_escaped

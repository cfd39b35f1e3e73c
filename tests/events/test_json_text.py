"""The parser agrees with the standard library, and points at what it refuses."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events.json_text import MalformedJson, line_and_column, parse


def test_nodes_know_their_spelling():
    text = '\ufeff{ "h\\u006foks" : [1E+3 , "a\\/b"] }'
    hooks = parse(text).member("hooks")

    assert hooks.value == [1000, "a/b"]
    assert text[hooks.key_start : hooks.start] == '"h\\u006foks" : '
    assert [text[child.start : child.end] for child in hooks.children] == ["1E+3", '"a\\/b"']


def test_a_comment_belongs_to_the_container_that_it_stands_in():
    root = parse('// top\n{"a": [/* ] */], "b": ["// no"]}', comments=True)

    assert root.value == {"a": [], "b": ["// no"]}
    assert [node.commented for node in (root, *root.children)] == [False, True, False]


def test_a_number_may_have_any_length():
    assert parse("9" * 5000).end == 5000


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('{"a": 1,\r\n}', (1, 8), "trailing comma"),
        ('{"a": 1,\r\n "\\u0061": 2}', (2, 2), 'duplicate key "a"'),
        ('\ufeff{"a": NaN}', (1, 7), "found 'NaN'"),
        ("[01]", (1, 2), "found '01'"),
        ("{'a': 1}", (1, 2), "double quotes"),
        ('["C:\\Users"]', (1, 5), "invalid escape"),
        ('["a\tb"]', (1, 4), "control character"),
        ('["a\n]', (1, 2), "not closed"),
        ('{"a": 1\n "b": 2}', (2, 2), "expected ',' or '}'"),
        ('{"a": [1\n', (1, 7), "never closed"),
        ("{} /* x", (1, 4), "never closed"),
        ("{}\n{}", (2, 1), "the end of the file"),
        ("[" * 5000, (1, 101), "100 levels"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_points_at_the_offending_token(text, place, cause):
    with pytest.raises(MalformedJson, match=cause) as refusal:
        parse(text, comments=True)

    assert line_and_column(text, refusal.value.offset) == place


@given(st.lists(st.sampled_from([*'[]{},:"\\ -.e01', '"a"', '"a":', "null", "[1]"]), min_size=1, max_size=6))
def test_it_accepts_what_the_standard_library_accepts(tokens):
    text = f"[{''.join(tokens)}]"
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(MalformedJson):
            parse(text)
    else:
        assert parse(text).value == expected

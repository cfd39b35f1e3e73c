"""Additions look like their surroundings, and removals leave no trace."""

import pytest

from hookledger.events.json_text import parse
from hookledger.install.settings import splice


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a":1}', '{"a":1,"x":[2]}'),
        ('{ "a": 1 }', '{ "a": 1, "x": [2] }'),
        ("{}", '{\n  "x": [\n    2\n  ]\n}'),
        ('{\r\n\t"a" : 1\r\n}', '{\r\n\t"a" : 1,\r\n\t"x" : [\r\n\t\t2\r\n\t]\r\n}'),
        ('{\n "a": 1 // why \n}', '{\n "a": 1, // why \n "x": [\n  2\n ]\n}'),
        ("{ // none yet\n}", '{ // none yet\n  "x": [\n    2\n  ]\n}'),
    ],
)
def test_an_addition_follows_the_style_and_can_be_taken_back_either_way(before, after):
    root = parse(before, comments=True)
    text, undo = splice.apply(before, splice.extend(before, root, {"x": [2]}, splice.style_of(before, root)))

    assert text == after
    assert splice.apply(text, undo)[0] == before
    root = parse(text, comments=True)
    assert splice.apply(text, splice.remove(text, root, {root.member("x")}))[0] == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[0, 0, 1, 0, 2, 0]", "[1, 2]"),
        ("[\r\n 0,\r\n 1,\r\n 0,\r\n 0\r\n]", "[\r\n 1\r\n]"),
        ("[1, // one\n0]", "[1 // one\n]"),
        ("[0 /* a */, 1]", "[/* a */ 1]"),
    ],
)
def test_removal_takes_commas_and_lines_but_no_comment(before, after):
    root = parse(before, comments=True)
    zeros = {child for child in root.children if child.value == 0}

    assert splice.apply(before, splice.remove(before, root, zeros))[0] == after

"""The generated region of a file that is shared with the user."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.events.errors import BadInput
from hookledger.install.static.markers import with_region

PIECES = st.sampled_from([b"# Notes", b"caf\xe9", b" ", b"\n", b"\n"])


@given(st.lists(PIECES, min_size=1), st.sampled_from([b"\n", b"\r\n"]), st.sampled_from([b"", b"\xef\xbb\xbf"]))
def test_a_region_comes_changes_and_goes_without_a_trace(pieces, newline, bom):
    original = bom + b"".join(pieces).replace(b"\n", newline)

    first = with_region(original, "one\ntwo", "AGENTS.md")
    second = with_region(first, "three", "AGENTS.md")

    assert first.startswith(original) and with_region(first, "one\ntwo", "AGENTS.md") == first
    assert second == with_region(original, "three", "AGENTS.md")
    assert with_region(second, "", "AGENTS.md") == original
    assert first.count(b"\r\n") == (first.count(b"\n") if b"\r\n" in original else 0)


def test_text_on_both_sides_stays_where_it_is():
    edited = b"above\n\n" + with_region(None, "old", "f") + b"\nbelow\n"

    assert with_region(edited, "new", "f") == edited.replace(b"old", b"new")
    assert with_region(edited, "", "f") == b"above\n\nbelow\n"


def test_a_region_right_after_a_byte_order_mark_is_found():
    saved = b"\xef\xbb\xbf" + with_region(None, "old", "f")

    assert with_region(saved, "new", "f") == saved.replace(b"old", b"new")


def test_a_rule_that_quotes_the_marks_does_not_end_the_region():
    quoting = with_region(b"mine\n", with_region(None, "inner", "f").decode(), "f")

    assert with_region(quoting, "", "f") == b"mine\n"


@pytest.mark.parametrize(("order", "line"), [("B", 2), ("E", 2), ("EB", 2), ("BBE", 3), ("BEBE", 4)])
def test_marks_out_of_order_are_refused_at_their_line(order, line):
    begin, *_, end = with_region(None, "text", "f").splitlines()

    with pytest.raises(BadInput, match=f"^f:{line}: "):
        with_region(b"\n".join([b"mine", *(begin if mark == "B" else end for mark in order)]), "new", "f")


def test_utf16_is_refused():
    with pytest.raises(BadInput, match="UTF-8"):
        with_region("mine".encode("utf-16"), "new", "f")

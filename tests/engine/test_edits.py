import random
import re
from collections import Counter

import pytest

from hookledger.engine.edits import apply_edits, changed_part, patch_edits
from hookledger.engine.patterns import PatternSet
from hookledger.events.calls import ToolRequested, Touch
from tests.engine.conditions.asking import answer

PATTERNS = [r"a\nb", r"^\s+c", r"b[^c]*c", r"(?s)a.*?c", "^b$", r"c\n\n"]


@pytest.mark.slow
def test_the_changed_part_gains_and_loses_what_the_whole_file_does():
    chance, shortened = random.Random(1), 0
    for _ in range(600):
        lines = chance.choices(["a", "b", " c", "", "x", "x", "x"], k=25)
        at, pattern = chance.randrange(25), chance.choice(PATTERNS)
        edited = lines[:at] + chance.choices(lines, k=chance.randrange(3)) + lines[at + chance.randrange(3) :]
        whole = "\n".join(lines), "\n".join(edited)
        part = changed_part(*whole, PatternSet([pattern], "(?m)"))
        old, new, old_part, new_part = (Counter(re.findall(pattern, text, re.M)) for text in (*whole, *part))
        assert (new - old, old - new) == (new_part - old_part, old_part - new_part), (pattern, whole)
        shortened += len(part[0]) < len(whole[0]) / 2
    assert shortened > 300


def test_a_patch_is_applied_hunk_by_hunk_and_remembers_a_move():
    patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n one\n-two\n+2\n@@ x\n-four\n+4\n*** End Patch"
    edits = list(patch_edits(patch, "/p"))

    assert {(edit.path, edit.moved_from) for edit in edits} == {("/p/b", "/p/a")}
    assert apply_edits("one\ntwo\nthree\nfour\n", edits)[1] == "one\n2\nthree\n4\n"


@pytest.mark.parametrize(
    ("when", "old", "new", "expected"),
    [
        ({"adds": "any"}, "x", "x as any", "hit"),
        ({"adds": "any"}, "x as any", "y as any", "miss"),
        ({"removes": "any"}, "x as any", "x", "hit"),
        ({"adds": r"except:\n +pass"}, "f()", "pass", "unknown"),
        ({"adds": "any"}, "", "x as any", "unknown"),
        ({"adds": "any"}, "", "x", "miss"),
        ({"removes": "any"}, "", "x", "unknown"),
        ({"create": "/**"}, "", "x", "unknown"),
    ],
)
def test_without_the_earlier_text_a_call_decides_what_it_can(when, old, new, expected):
    call = ToolRequested(kind="write", files=(Touch("/p/a.ts", "write"),), written={"/p/a.ts": new}, replaced=old)
    assert answer(when, call) == expected

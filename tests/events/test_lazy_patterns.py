import re

from hookledger.events import lazy_patterns
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.service import pipeline  # noqa: F401 - It brings in the program's patterns.


def test_a_pattern_is_compiled_with_its_flags_when_it_is_first_used(monkeypatch):
    compiled, compile_now = [], re.compile
    monkeypatch.setattr(re, "compile", lambda *arguments: compiled.append(arguments) or compile_now(*arguments))
    pattern = lazy_pattern(rb"a+", re.I)
    assert (pattern.pattern, compiled) == (rb"a+", [])

    assert pattern.findall(b"Aa b a") == [b"Aa", b"a"]
    assert pattern.sub(b"-", b"bAb") == b"b-b"
    assert compiled == [(rb"a+", re.I)]


def test_all_of_the_programs_patterns_compile():
    lazy_patterns.compile_all()

    assert len([lazy for lazy in lazy_patterns._PATTERNS if lazy._compiled]) > 100

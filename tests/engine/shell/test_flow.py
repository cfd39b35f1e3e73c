import pytest

from hookledger.engine.shell.flow import runs_after
from hookledger.engine.shell.script import parse_shell


def certainty(line):
    """Says what is certain of the command `a` whenever `b` runs."""
    script = parse_shell(line, "/project", "/home/user", lambda: False)
    named = {command.layers[-1][0].value: command for command in script.commands if command.layers}
    if runs_after(script, named["a"], named["b"], passed=True):
        return "passed"
    return "ended" if runs_after(script, named["a"], named["b"], passed=False) else "nothing"


@pytest.mark.parametrize(
    "line",
    [
        "a && b",
        "cd x && a &&\n y && b",
        "a && { x; b; }",
        "a && (x || b)",
        "(x; a) > log 2>&1 && b",
        "a || exit 1; b",
        "a || { echo no; exit 1; }\nb",
        "if a; then b; fi",
        "if ! a; then x; else b; fi",
        "if ! a; then exit 1; fi; b",
        "if x; then y; elif a; then b; fi",
        "! a || b",
        "set -e; a; b",
        "set -euo pipefail\na | tail\nb",
        "set -o pipefail; a | tee log | tail && b",
        "x | a && b",
        "bash -c 'x; a' && b",
        "bash -o pipefail -c 'a | tail' && b",
        "a && sh -c 'x; b'",
        "for d in 1 2; do a && b; done",
        "while a; do b; done",
        "time (a) && b",
        "a && b &",
        "a || { exit 1; x && exit 2; y; }; b",
        "a && b; exit; x || exit 1",
    ],
)
def test_a_pass_is_carried_to_the_later_command(line):
    assert certainty(line) == "passed"


@pytest.mark.parametrize(
    "line",
    [
        "a; b",
        "a\nb",
        "a || b",
        "a | tail && b",
        "a || true && b",
        "a && x; b",
        "a && x || b",
        "! a && b",
        "(a; x) && b",
        "(a || exit 1); b",
        "if a; then x; fi; b",
        "if a; then x; else b; fi",
        "set -e; a && x; b",
        "set -e; set +e; a; b",
        "(set -o pipefail); a | tail && b",
        "set -o pipefail; bash -c 'a | tail' && b",
        "bash -c 'a; x' && b",
        "find . -exec a {} ';' && b",
    ],
)
def test_the_earlier_command_has_ended_but_may_have_failed(line):
    assert certainty(line) == "ended"


@pytest.mark.parametrize(
    "line",
    [
        "b && a",
        "a | b",
        "a & b",
        "(a &) && b",
        "x || a && b",
        "x && a; b",
        "if x; then a; fi && b",
        "for d in $all; do a; done && b",
        "f() { a; }; b",
        "case $x in y) a;; z) b;; esac",
        "trap a EXIT; b",
        "( " * 200 + "a" + " )" * 200 + " && b",
    ],
)
def test_nothing_is_certain(line):
    assert certainty(line) == "nothing"


@pytest.mark.slow
def test_a_pass_is_carried_along_a_very_long_line():
    assert certainty("a && " + "x && " * 3000 + "b") == "passed"

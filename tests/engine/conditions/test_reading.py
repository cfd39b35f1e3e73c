"""How `reading` is written."""

import pytest

from hookledger.engine.index import RuleIndex
from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.rules import Rule, RuleSet


def parsed(keys):
    return parse_markdown(f"---\n{keys}\n---\nLook at the board.\n", Rule("a"))


def test_a_range_and_a_list_have_several_limits():
    (rule,) = parsed("when: {reading: [{Name: T, ABOVE: 8e1, below: '-5'}, {name: accel.x, above: 0}]}").rules
    limits = RuleIndex(RuleSet(rules=(rule,))).reading_limits

    assert [*map(str, limits)] == [
        "t above 80",
        "t below -5",
        "accel.x above 0",
    ]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("when: {reading: temp}", "takes a mapping"),
        ("when: {reading: {name: t}}", "needs a name, and above or below"),
        ("when: {reading: {above: 1}}", "needs a name"),
        ("when: {reading: {name: t, over: 1}}", "has no key 'over'"),
        ("when: {reading: {name: t, above: 80C}}", "without a unit"),
        ("when: {reading: {name: t, above: nan}}", "takes a number"),
        ("when: {reading: {name: t, above: 10, below: 20}}", "every value"),
        ("when: {reading: {name: t, above: 1}, run: make}", "together"),
        ("action: deny\nwhen: {reading: {name: t, above: 1}}", "can only be told"),
        ("after: {moment: device-panic}\nneed: {run: make}", "can only be told"),
    ],
)
def test_a_mistake_is_named(keys, cause):
    assert cause in str(parsed(keys).problems)

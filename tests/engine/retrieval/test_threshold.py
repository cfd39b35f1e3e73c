"""How much a prompt must share with a rule before retrieval delivers it."""

import pytest

from hookledger.engine.retrieval.prompts import PromptIndex
from hookledger.events.rules import Retrieval, Rule

RULES = [
    Rule(name="accessibility", description="Keyboard focus, colour contrast and labels for screen readers"),
    Rule(name="firmware", retrieval=Retrieval(intents=("flash the board", "read the serial console"))),
]


def chosen(prompt):
    return [hit.rule for hit in PromptIndex(RULES).choose(prompt)]


@pytest.mark.parametrize(
    "prompt",
    [
        "the screen on my laptop flickers and the colour looks washed out",
        "print shipping labels in colour for the warehouse pallets",
        "change the colour of the labels in the pie chart legend",
        "the board wants a flash report on quarterly hiring",
        "the serial killer novel has a console table on its cover",
    ],
)
def test_two_everyday_words_that_are_shared_by_chance_are_not_enough(prompt):
    assert chosen(prompt) == []


@pytest.mark.parametrize(
    ("prompt", "rule"),
    [("fix the keyboard focus in the dialog", "accessibility"), ("flash the board again", "firmware")],
)
def test_a_prompt_about_the_subject_gets_the_rule(prompt, rule):
    assert chosen(prompt) == [rule]

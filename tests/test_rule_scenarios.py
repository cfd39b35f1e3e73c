"""Instructions that teams write, and cases that pin the language of conditions, each as a model-labelled session."""

import pytest

from tests.rig import DATA
from tests.scenarios import load, wrong_steps

SCENARIOS = [  # Every fourth is among the quick tests.
    pytest.param(scenario, id=scenario["id"], marks=[pytest.mark.slow] if number % 4 else [])
    for number, scenario in enumerate(load(DATA / "rule-scenarios.jsonl"))
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_step_gets_its_verdict_and_the_session_replays(tmp_path, scenario):
    assert wrong_steps(tmp_path, scenario) == []

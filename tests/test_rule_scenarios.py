"""Instructions that teams write, and cases that pin the language of conditions, each as a model-labelled session."""

import pytest

from tests.rig import DATA
from tests.scenarios import load, wrong_steps


@pytest.mark.parametrize("scenario", load(DATA / "rule-scenarios.jsonl"), ids=lambda scenario: scenario["id"])
def test_each_step_gets_its_verdict_and_the_session_replays(tmp_path, scenario):
    assert wrong_steps(tmp_path, scenario) == []

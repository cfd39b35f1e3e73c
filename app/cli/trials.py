"""The rules that `replay` and `rules stats` try on history, from their options."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from hookledger.cli.options import environment, project_root
from hookledger.cli.terminal import tell
from hookledger.events.facts import RulesLoaded
from hookledger.history.replay.trial import Trial, current_rules
from hookledger.sources.home import find_home

_VARIABLE = "HOOKLEDGER_RULES"


def trial_of(rules: Sequence[Path] | None, project: Path | None) -> Trial | None:
    """Loads the rules to try, and reports those that are broken.

    None unless --rules, or its variable, names folders.
    """
    env, root = environment(rules), project_root(project)
    if not env.get(_VARIABLE):
        return None
    trial = Trial(find_home(), root, env)
    for problem in trial.rules.problems:
        if problem.fatal:
            tell(f"Left out: {problem}")
    if not trial.rules.rules:
        tell(f"There are no rules in {env[_VARIABLE]}.")
    return trial


def baseline(rules: Sequence[Path] | None, project: Path | None) -> Callable[[], RulesLoaded]:
    """Returns a function that loads the current rules, which only imported transcripts need.

    The variable counts unless it names those on trial.
    """
    env = {name: value for name, value in environment().items() if rules or name != _VARIABLE}
    return cache(lambda: current_rules(find_home(), project_root(project), env))

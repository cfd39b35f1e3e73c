"""A project as its config files and the host's variables set it up."""

import os
import time
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Any

from msgspec import Struct

from hookledger.engine.actions import read_command
from hookledger.engine.paths import within
from hookledger.engine.patterns import compile_linear
from hookledger.engine.shell.comparison import ShellComparison
from hookledger.engine.shell.script import Script
from hookledger.engine.time_budget import TimeBudget
from hookledger.events.calls import Call
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.rules import Problem
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.config import PROJECT_CONFIG, Config, Layer, expand, read_layer, variable_layer
from hookledger.sources.home import Home, user_home
from hookledger.sources.project import is_inside
from hookledger.sources.system_folder import SYSTEM_ONLY

Variables = tuple[tuple[str, str], ...]
USERS_OWN = "HOOKLEDGER_=own"  # Among the variables, it leaves out the repository. No real one has such a name.


class Project(Struct, frozen=True):
    """A project's folder, with the config that holds there once all layers are merged."""

    root: str
    user_home: str
    hookledger_home: str
    variables: Variables  # Those of the calling host, or of the command.
    config: Config
    redactor: Redactor
    excluded: bool  # Nothing is recorded here, and no rule runs.
    from_project: frozenset[str]  # The keys whose value is the repository's, and so is not trusted.
    project_mutes: tuple[str, ...]  # Kept apart, since a repository cannot mute the user's guards.
    problems: tuple[Problem, ...]

    def read_command(self, call: Call, time_budget: TimeBudget) -> Script:
        """Parses a call's command, with the places for which variables stand here."""
        return read_command(call, self.user_home, time_budget, self.root, self.hookledger_home)


_redactor = lru_cache(maxsize=4)(partial(Redactor, shell=ShellComparison(time.thread_time)))


def _excludes(config: Config, root: str, home_folder: str) -> bool:
    """Tells whether a project lies in a folder of the `exclude` setting, as written or through links."""
    folders = [expand(entry, home_folder, home_folder) for entry in config.exclude]
    return any(within(root, folder) is not None or is_inside(root, folder) for folder in folders)


def read_project(reads: Reads, home: Home, root: str, env: Mapping[str, str]) -> Project:
    """Merges the config: the user's, the repository's, the user's for this project, and then the variables."""
    home_folder, path = user_home(env), os.path.join(root, PROJECT_CONFIG)
    user, variables = read_layer(reads, str(home.config), str(home.config), trusted=True), variable_layer(env)
    shared = Layer()
    if SYSTEM_ONLY in env:
        user = Layer({"rules": ()})
    elif path != str(home.config) and USERS_OWN not in env and reads.exists(path):
        outside = Layer(problems=(Problem(PROJECT_CONFIG, 1, "it links to a file outside the project", fatal=True),))
        shared = read_layer(reads, path, PROJECT_CONFIG, trusted=False) if is_inside(path, root) else outside
    real = os.path.realpath(root)
    own = [v for place, v in user.projects.items() if os.path.realpath(expand(place, home_folder, home_folder)) == real]
    layers = [user.values, shared.values, *own, variables.values]
    values: dict[str, Any] = {key: value for layer in layers for key, value in layer.items()}
    for key in ("mute", "exclude", "redact"):  # These only ever add up.
        values[key] = tuple(item for layer in layers if layer is not shared.values for item in layer.get(key, ()))
    config = Config(**values)
    broken = [pattern for pattern in config.redact if not compile_linear(pattern)]
    problems = [Problem(str(home.config), 1, f"the redact pattern {p!r} is not valid RE2 syntax") for p in broken]
    return Project(
        root=root,
        user_home=home_folder,
        hookledger_home=str(home.folder),
        variables=tuple(sorted(env.items())),
        config=config,
        redactor=_redactor(tuple(pattern for pattern in config.redact if pattern not in broken)),
        excluded=config.disable or _excludes(config, root, home_folder),
        from_project=frozenset(shared.values).difference(*own, variables.values),
        project_mutes=shared.values.get("mute", ()),
        problems=(*user.problems, *shared.problems, *variables.problems, *problems),
    )


def current_project(home: Home, root: str, env: Mapping[str, str]) -> Project:
    """Reads a project's config once, without a cache, as a command does."""
    return read_project(Reads(SourceCache()), home, root, env)

"""Rules, calls and a session's state in memory, for testing `match` and `decide` without files or a ledger."""

import copy

from hookledger.engine.actions import read_command
from hookledger.engine.context import MatchContext
from hookledger.engine.facts import Facts
from hookledger.engine.index import ENGINE_VERSION, RuleIndex
from hookledger.engine.time_budget import TimeBudget
from hookledger.events.base import Record
from hookledger.events.calls import ToolRequested, Touch
from hookledger.events.facts import Profile, ProjectProfiled, RulesLoaded, Settings
from hookledger.events.rules import Rule, RuleSet
from hookledger.handlers.decide import decide, match_for
from hookledger.handlers.hosts import host_named
from hookledger.projections.session import Session, evolve

ROOT = "/shop"
PROFILE = Profile(names=("package.json",), dependencies=("react",))


def rule(name="r", **fields):
    return Rule(name, f"{name}.md", **{"text": f"Mind {name}.", **fields})


def _absolute(path):
    return path if path.startswith("/") else f"{ROOT}/{path}"


def read(path, side=ToolRequested, **fields):
    return side(tool="Read", kind="read", cwd=ROOT, files=(Touch(_absolute(path)),), **fields)


def write(path, text="", side=ToolRequested, **fields):
    path = _absolute(path)
    return side(tool="Write", kind="write", cwd=ROOT, files=(Touch(path, "write"),), written={path: text}, **fields)


def run(command, side=ToolRequested, **fields):
    return side(tool="Bash", kind="shell", cwd=ROOT, command=command, **fields)


class MadeUpProject:
    """A project with some rules, and one session in it. With `profile=None`, nothing is known of the project."""

    def __init__(self, *rules, profile=PROFILE, host="claude", **settings):
        settings = Settings(user_home="/users/me", **settings)
        loaded = RulesLoaded(digest="d", project=ROOT, version="", engine=ENGINE_VERSION, settings=settings)
        profiles = [ProjectProfiled(digest="p", profile=profile)] if profile else []
        self.facts = Facts(loaded, RuleIndex(RuleSet(rules)), profiles)
        self.host, self.state = host_named(host), Session()

    def context(self, call, abandoned=()):
        time_budget = TimeBudget(lambda: 0, abandoned)
        script = read_command(call, self.facts.settings.user_home, time_budget)
        return MatchContext(call, self.host.name, self.facts, script, (), time_budget)

    def append(self, *events):
        for event in events:
            evolve(self.state, Record(0, self.state.length, 0, event))

    def decide(self, call):
        """Decides a call and takes the decisions in. It fails if deciding itself changed the state."""
        index, context = self.state.length, self.context(call)
        self.append(call)
        before = copy.deepcopy(self.state)
        decisions = decide(self.state, index, context, match_for(self.host, context), self.host)
        assert self.state == before
        self.append(*decisions)
        return decisions

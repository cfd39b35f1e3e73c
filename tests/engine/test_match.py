"""`match` by itself: what each kind of condition answers, and that the needles only save time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookledger.engine import index
from hookledger.engine.match import match, nearest_miss
from hookledger.events.calls import PromptSubmitted, SessionStarted, SubagentStarted, ToolCompleted, ToolRequested
from hookledger.events.rules import Check, Counter, Cue, Evidence, Route, Signals
from tests.made_up import MadeUpProject, read, rule, run, write

REACT, VUE = Evidence(dependencies=("react",)), Evidence(dependencies=("vue",))
IMPORT = "import React from 'react'"
TSX = Counter(("*.tsx",))
DEPLOY = Signals(phrases=("deploy the site",))


def edited(path):
    return write(path, "x", ToolCompleted)


def prompt(text, **fields):
    return PromptSubmitted(prompt=text, **fields)


def found(call, *rules, abandoned=(), **project):
    """Each candidate's trigger kind, or what bars it, by its rule's name."""
    candidates = match(MadeUpProject(*rules, **project).context(call, abandoned)).candidates
    return {one.rule.name: one.barred or one.trigger.kind for one in candidates}


@pytest.mark.parametrize(
    ("fields", "call", "expected"),
    [
        ({"paths": ("app/**",)}, read("app/a.ts"), "path"),
        ({"paths": ("app/**",)}, run("cat app/a.ts"), "path"),
        ({"path_regexes": (r"prod\.yaml",)}, read("k8s/prod.yaml"), "path"),
        ({"commands": ("^git push",)}, run("cd x && git push"), "command"),
        ({"imports": ("react",)}, write("a.tsx", IMPORT), "import"),
        ({"outside": (), "action": "deny"}, write("/etc/hosts"), "outside"),
        ({"cues": (Cue(any_tool=True),)}, read("a"), "cue"),
        ({"cues": (Cue(("^make",), when=REACT),)}, run("make"), "cue"),
        ({"counter": TSX}, edited("a.tsx"), "counter"),
        ({"moments": ("session-start",)}, SessionStarted(), "moment"),
        ({"likely": REACT}, SubagentStarted(agent_id="a"), "likely"),
        ({"signals": DEPLOY}, prompt("please deploy the site now"), "prompt"),
        ({"paths": ("*.ts",), "tools": ("write",)}, write("a.ts"), "path"),
        ({"paths": ("*.ts",), "scope": "web"}, read("web/a.ts"), "path"),
        ({"paths": ("*.ts",), "agents": ("Main",), "requires": REACT, "unless": VUE}, read("a.ts"), "path"),
        ({"paths": ("*.ts",), "agents": ("Explore",)}, read("a.ts"), "other_agent"),
        ({"paths": ("*.ts",), "requires": VUE}, read("a.ts"), "no_evidence"),
        ({"paths": ("*.ts",), "unless": REACT}, read("a.ts"), "suppressed"),
    ],
)
def test_a_hit_names_its_trigger_or_the_gate_that_bars_it(fields, call, expected):
    assert found(call, rule(**fields)) == {"r": expected}


@pytest.mark.parametrize(
    ("fields", "call", "reason"),
    [
        ({"paths": ("app/**",)}, read("lib/a.ts"), "lib/a.ts does not match app/**"),
        ({"paths": ("*.js",)}, read("node_modules/a.js"), "node_modules/ is not source"),
        ({"path_regexes": (r"prod\.yaml",)}, read("dev.yaml"), "dev.yaml does not match"),
        ({"path_regexes": (r"prod\.yaml",), "tools": ("write",)}, read("prod.yaml"), "and this was a read"),
        ({"paths": ("*.yaml",), "tools": ("read",)}, write("prod.yaml"), "and this was a write"),
        ({"paths": ("*.ts",), "except_paths": ("gen/**",)}, read("gen/a.ts"), "exceptPaths has gen/**"),
        ({"commands": ("^git push",)}, run("git pull"), "does not match ^git push"),
        ({"commands": ("^git push",)}, run("Git Push"), "the letter case differs"),
        ({"commands": ("git push",)}, run("ls # git push"), "in nothing that it runs"),
        ({"commands": ("^make",), "scope": "web"}, run("make"), "confined to web/"),
        ({"imports": ("react",)}, write("a.tsx", "import h from 'preact'"), "it imports preact"),
        ({"imports": ("react",), "except_paths": ("*.test.tsx",)}, write("a.test.tsx", IMPORT), "exceptPaths has"),
        ({"imports": ("react",), "scope": "web"}, write("a.tsx", IMPORT), "confined to web/"),
        ({"imports": ("react",)}, write("node_modules/a.tsx", IMPORT), "node_modules/ is not source"),
        ({"outside": (), "action": "deny"}, write("a.ts"), "is inside /shop"),
        ({"outside": (), "action": "deny", "except_paths": ("/var/**",)}, write("/var/a"), "exceptPaths has"),
        ({"outside": (), "action": "deny", "except_paths": ("*.log",)}, run("ls > /var/a.log"), "exceptPaths has"),
        ({"outside": (), "action": "deny", "except_paths": ("**/c/**",)}, write("/var/c/a"), "exceptPaths has"),
        ({"outside": (), "action": "deny", "except_paths": ("~/n/**",)}, run("ls > ~/n/a"), "exceptPaths has"),
        ({"outside": ("src",), "action": "deny", "except_paths": ("docs/**",)}, write("docs/a"), "exceptPaths has"),
        ({"cues": (Cue(("^make",), when=VUE),)}, run("make"), "it requires dependency vue"),
        ({"counter": TSX}, read("a.tsx"), "counts only finished edits"),
        ({"counter": TSX, "except_paths": ("*.test.tsx",)}, edited("a.test.tsx"), "exceptPaths has *.test.tsx"),
        ({"signals": DEPLOY}, prompt("please rename this function"), "scores 0 of the 6 needed"),
        ({"cues": (Cue(any_tool=True),)}, ToolRequested(tool="WebFetch"), ""),
        ({"moments": ("after-compaction",)}, SessionStarted(), ""),
        ({"likely": VUE}, SubagentStarted(agent_id="a"), ""),
    ],
)
def test_a_miss_gives_its_real_cause(fields, call, reason):
    missed = rule(**fields)

    miss = nearest_miss(missed, MadeUpProject(missed).context(call))

    assert found(call, missed) == {}
    assert reason in miss.reason if reason else miss.reason == ""


@pytest.mark.parametrize(
    ("fields", "call", "options"),
    [
        ({"paths": ("*.pem",)}, read("a.ts", cut=("files",)), {}),
        ({"paths": ("*.pem",)}, run("ls", cut=("command",)), {}),
        ({"path_regexes": ("pem$",)}, read("a.ts", fault="KeyError"), {}),
        ({"commands": ("^rm",)}, run("ls", cut=("command",)), {}),
        ({"cues": (Cue(("^rm",)),)}, run("ls", cut=("command",)), {}),
        ({"cues": (Cue(("^rm",)),)}, run("", fault="KeyError"), {}),
        ({"commands": ("^rm(?= )",)}, run("rm a"), {"abandoned": ["user: ^rm(?= )"]}),
        ({"imports": ("react",)}, write("a.tsx", cut=("written",)), {}),
        ({"outside": ()}, run("ls", cut=("command",)), {}),
        ({"cues": (Cue(("^rm",), when=REACT),)}, run("rm a"), {"profile": None}),
        ({"commands": ("^rm",), "requires": REACT}, run("rm a"), {"profile": None}),
        ({"commands": ("^rm",), "unless": REACT}, run("rm a"), {"profile": None}),
    ],
)
def test_on_unknown_a_guard_is_unchecked_and_advice_is_silent(fields, call, options):
    assert found(call, rule(action="deny", **fields), **options) == {"r": "unchecked"}
    assert found(call, rule(**fields), **options) in ({}, {"r": "no_evidence"}, {"r": "suppressed"})


@pytest.mark.parametrize(
    ("fields", "call"),
    [
        ({"commands": ("^rm",)}, read("a", fault="KeyError")),
        ({"outside": ()}, read("a", fault="KeyError")),
        ({"paths": ("*.pem",), "tools": ("write",)}, read("a", fault="KeyError")),
        ({"paths": ("*.pem",)}, write("a.ts", cut=("written",))),
    ],
)
def test_a_guard_stays_out_of_an_unread_call_that_it_could_not_have_matched(fields, call):
    assert found(call, rule(action="deny", **fields)) == {}


def test_a_cut_prompt_is_unknown_to_signals():
    topic = rule(signals=DEPLOY)
    context = MadeUpProject(topic).context(prompt("please rename this function", cut=("prompt",)))

    assert match(context).candidates == []
    assert nearest_miss(topic, context).outcome == "unknown"


@pytest.mark.parametrize(("ending", "expected"), [("to staging", {"r": "prompt", "s": "route"}), ("", {"r": "prompt"})])
def test_a_route_adds_a_rule_if_the_prompt_has_its_wording(ending, expected):
    routed = rule(signals=DEPLOY, routes=(Route("staging", add=("s",)),))

    assert found(prompt(f"please deploy the site {ending}"), routed, rule("s")) == expected


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("make && make install", "make && make install"),
        ("make && make install", "cd src; make&&make install"),
        (r"test \|\| true", "npm test || true"),
        ("cd web; make", "cd web; make"),
    ],
)
def test_a_pattern_across_operators_matches_wherever_it_is_written(pattern, command):
    rules = rule("plain", commands=(pattern,)), rule("cued", cues=(Cue((pattern,)),))
    recording = MadeUpProject(rule(commands=(pattern,), action="record"))

    assert found(run(command), *rules) == {"plain": "command", "cued": "cue"}
    assert [one.label for one in match(recording.context(run(command, ToolCompleted))).labels] == ["r"]


GLOBS = st.lists(
    st.sampled_from(["*.ts", "app/**", "**/a.*", "/etc/**", "~/.ssh/*", "*.{py,tsx}", "[ab].ts"]), max_size=2
)
COMMANDS = st.lists(st.sampled_from(["^git", "make && make", "(?i)RM ", "push(?! -n)", "a.ts$", "x*"]), max_size=2)
FIELDS = st.fixed_dictionaries(
    {
        "paths": GLOBS.map(tuple),
        "commands": COMMANDS.map(tuple),
        "action": st.sampled_from(["inform", "deny", "allow", "record"]),
        "owner": st.sampled_from(["user", "project"]),
        "scope": st.sampled_from(["", "", "app"]),
        "tools": st.sampled_from([(), ("read",), ("write",)]),
        "imports": st.sampled_from([(), ("react",), ("os", "re*")]),
        "path_regexes": st.sampled_from([(), (r"\.ts$",), ("(?<!app)/a",)]),
        "except_paths": st.sampled_from([(), ("*.py",)]),
        "outside": st.sampled_from([None, ()]),
        "counter": st.sampled_from([None, TSX]),
        "checks": st.sampled_from([(), (Check("import"),)]),
        "cues": COMMANDS.map(lambda patterns: (Cue(tuple(patterns)),)),
    }
)
PATHS = st.sampled_from(["a.ts", "app/a.tsx", "app/b.py", "/etc/a.conf", "/users/me/.ssh/id", "dist/a.ts"])
PIECES = st.sampled_from(["git push", "make", "rm app/a.tsx", "cat a.ts", "echo x > /etc/a", "echo 'open", "ls"])
SHARED = {"side": st.sampled_from([ToolRequested, ToolCompleted]), "cut": st.sampled_from([(), (), ("command",)])}
CALLS = st.one_of(
    st.builds(read, PATHS, **SHARED),
    st.builds(write, PATHS, st.sampled_from(["", IMPORT, "import os.path"]), **SHARED),
    st.builds(run, st.lists(PIECES, min_size=1, max_size=3).map(" && ".join), **SHARED),
)


@given(st.lists(FIELDS, min_size=1, max_size=4), st.lists(CALLS, min_size=1, max_size=4), st.booleans())
def test_the_needles_never_change_a_result(fields, calls, abandons):
    project = MadeUpProject(*(rule(f"r{number}", **one) for number, one in enumerate(fields)))
    abandoned = ["user: push(?! -n)", "user: (?<!app)/a"] if abandons else []
    for call in calls:
        for purpose in ("tool", "count", "label", "check"):
            clauses, context = project.facts.index.clauses_for(purpose), project.context(call, abandoned)
            everything = [
                outcome
                for clause in clauses.clauses
                for outcome in index.test_clause(clause, context.actions_for(clause.whole_call), context)
            ]
            assert list(clauses.test(context)) == everything

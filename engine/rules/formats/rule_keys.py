"""The keys of a rule, as our own files, the plugin's and presets spell them."""

import json
from typing import Any, get_args

from hookledger.engine.rules.formats.fields import Keys
from hookledger.engine.rules.formats.frontmatter import Node, plain_value
from hookledger.events import limits, rules
from hookledger.events.rules import Evidence, Rule

# Keys of the plugin and of skill files that have no effect here.
IGNORED = (
    "sitemap", "registry", "registrySlug", "greenfield", "license", "version", "author", "compatibility", "tags",
    "allowed-tools", "argument-hint", "disable-model-invocation", "user-invocable", "model", "context", "agent",
    "hooks", "effort", "when_to_use",
)  # fmt: skip
_ACTIONS: dict[str, rules.RuleAction] = {action: action for action in get_args(rules.RuleAction)} | {"inject": "inform"}
REFUSALS = ("deny", "block", "reject", "refuse", "forbid")


def read_evidence(keys: Keys | None) -> Evidence | None:
    """Reads the keys of `requires` and its kin."""
    if keys is None:
        return None
    evidence = Evidence(
        files=keys.globs("files", "file"),
        dependencies=keys.words("dependencies", "dependency"),
        keys=keys.words("keys", "key"),
        programs=keys.words("programs", "program"),
        facts=keys.words("facts", "fact"),
        groups=tuple(filter(None, map(read_evidence, keys.mappings("groups")))),
        at_least=keys.count("atLeast", 1),
        absent=keys.flag("absent"),
    )
    keys.finish()
    return evidence


def _signals(keys: Keys) -> rules.Signals:
    node = keys.take("allOf")
    groups = node.value if node and isinstance(node.value, list) else [node] if node else []
    return rules.Signals(
        phrases=keys.words("phrases"),
        all_of=tuple(Keys(Node({"allOf": group}), keys.complain).words("allOf") for group in groups),
        any_of=keys.words("anyOf"),
        none_of=keys.words("noneOf"),
        min_score=keys.number("minScore", 6),
    )


def _retrieval(keys: Keys) -> rules.Retrieval:
    return rules.Retrieval(*(keys.words(name, commas=False) for name in rules.Retrieval.__struct_fields__))


def _check(keys: Keys) -> rules.Check | None:
    """Reads an item of `validate`. Returns None if it has to be left out."""
    if keys.take("targetSkill"):
        keys.complain(keys.line, "this item of validate belongs under chainTo, so it was left out")
        keys.take("pattern", "message", "skipIfFileContains")
        return None
    pattern, severity = keys.pattern("pattern"), keys.choice("severity", get_args(rules.Severity))
    check = rules.Check(
        pattern,
        keys.text("message"),
        severity or "warn",
        keys.pattern("skipIfFileContains"),
        keys.text("upgradeToSkill"),
        keys.text("upgradeWhy"),
        keys.choice("upgradeMode", ("soft", "hard")) or "soft",
    )
    if not severity:
        keys.complain(
            keys.line, "this item of validate needs a severity (error, recommended or warn), so it was left out"
        )
    return check if pattern and severity else None


def _chain(keys: Keys) -> rules.Chain | None:
    """Reads an item of `chainTo`. Returns None if it has to be left out."""
    keys.take("synthesized")
    chain = rules.Chain(
        keys.pattern("pattern"), keys.text("targetSkill"), keys.text("message"), keys.pattern("skipIfFileContains")
    )
    if not chain.target:
        keys.complain(keys.line, "this item of chainTo needs a targetSkill, so it was left out")
    return chain if chain.pattern and chain.target else None


def _companion(keys: Keys) -> rules.Companion:
    """Reads an item of `coInject`."""
    when = keys.mapping("when")
    facts = (when.words("allProjectFacts"), when.words("allRuntimeFacts")) if when else ((), ())
    if when:
        when.finish()
    return rules.Companion(keys.text("targetSkill"), keys.choice("mode", ("force", "prefer")) == "force", *facts)


def _boost(keys: Keys) -> rules.Boost:
    return rules.Boost(keys.number("by", 5), read_evidence(keys.mapping("when")), keys.globs("pathPatterns", "paths"))


def _counter(keys: Keys) -> rules.Counter:
    return rules.Counter(keys.globs("pathPatterns", "paths"), keys.count("every", 3))


def _cue(keys: Keys) -> rules.Cue:
    return rules.Cue(
        commands=keys.patterns("bashPatterns", "commands"),
        any_tool=keys.flag("anyTool"),
        when=read_evidence(keys.mapping("when")),
        priority=keys.number("priority", 0) or None,
        repeat=keys.count("repeat", 1),
        again=keys.choice("again", get_args(rules.Delivery)) or "full",
    )


def _route(keys: Keys) -> rules.Route:
    return rules.Route(keys.pattern("pattern"), keys.words("add"), keys.words("remove"))


def _label(keys: Keys) -> rules.Label:
    return rules.Label(keys.text("name"), keys.patterns("bashPatterns", "commands"))


def _session(keys: Keys) -> str:
    """Reads an example's `steps`, with the `files` and `branch` at their start, as JSON. `rules test` checks them."""
    start = {name: plain_value(node) for name in ("files", "branch") if (node := keys.take(name))}
    if not (node := keys.take("steps")):
        return ""
    steps = node.value if isinstance(node.value, list) else [node]
    if not 0 < len(steps) <= limits.EXAMPLE_STEPS or not all(isinstance(step.value, dict) for step in steps):
        keys.complain(node.line, f"steps takes a list of 1 to {limits.EXAMPLE_STEPS} mappings, such as {{run: make}}")
        return ""
    return json.dumps({"start": start, "steps": [_step(plain_value(step)) for step in steps]})


def _step(written: dict[str, Any]) -> dict[str, Any]:
    """Lower-cases a step's keys. Frontmatter has no null, so a file that a step leaves empty counts as deleted."""
    step = {name.lower(): value for name, value in written.items()}
    if isinstance(step.get("files"), dict):
        step["files"] = {name: text or None for name, text in step["files"].items()}
    return step


def _examples(keys: Keys) -> tuple[rules.Example, ...]:
    examples = []
    for matches, name in ((True, "shouldMatch"), (False, "shouldNotMatch")):
        for item in keys.mappings(name, like="path: src/app.ts, command: make test, or prompt: add a page"):
            texts = {key: item.text(key) for key in ("path", "command", "prompt", "content")}
            example = rules.Example(matches, **texts, session=_session(item))
            if sum(map(bool, (example.path, example.command, example.prompt, example.session))) == 1:
                examples.append(example)
            else:
                keys.complain(item.line, "an example needs exactly one of path, command, prompt and steps")
            item.finish()
    return tuple(examples)


def _each(keys: Keys, name: str, read: Any) -> tuple[Any, ...]:
    """Reads each mapping under a key with `read`, and keeps what could be read."""
    values = []
    for item in keys.mappings(name):
        values.append(read(item))
        item.finish()
    return tuple(filter(None, values))


def _one(keys: Keys, name: str, read: Any) -> Any:
    """Reads the one mapping under a key with `read`."""
    return next(iter(_each(keys, name, read)), None)


def _outside(keys: Keys) -> tuple[str, ...] | None:
    """Reads `writesOutside`: None if it is off, no folders for `true`, or else the folders."""
    roots = keys.words("writesOutside")
    if not roots or roots[0].lower() in ("false", "no"):
        return None
    return () if roots[0].lower() in ("true", "yes") else roots


def read_action(keys: Keys, name: str) -> rules.RuleAction:
    """Reads an action. One that cannot be read may have been meant as a guard, so it never becomes advice."""
    if not (node := keys.take(name)):
        return "inform"
    word = node.value.strip().lower() if isinstance(node.value, str) else "a list or mapping"
    if word in _ACTIONS:
        return _ACTIONS[word]
    action: rules.RuleAction = "deny" if word in REFUSALS else "ask"
    keys.complain(node.line, f"{name} cannot be {word[:80]!r}, so it counts as {action}; use {', '.join(_ACTIONS)}")
    return action


def read_rule(keys: Keys, base: Rule) -> Rule:
    """Reads a rule's keys, apart from its conditions. `base` gives the default name, the text and the source."""
    keys.absorb("metadata")
    unless = [read_evidence(keys.mapping("unless"))]
    if facts := keys.words("suppressWhenProjectFacts"):
        unless.append(Evidence(facts=facts))
    return Rule(
        name=" ".join((keys.text("name") or base.name).split()),
        source=base.source,
        owner=base.owner,
        format=base.format,
        scope=base.scope,
        loaded_by=base.loaded_by,
        text=base.text,
        summary=keys.text("summary"),
        description=keys.text("description"),
        docs=keys.words("docs", commas=False),
        query=keys.text("query"),
        recall=keys.choices(rules.RECALLS, "recall"),
        priority=keys.number("priority", 5),
        paths=keys.globs("pathPatterns", "filePattern", "paths", "globs"),
        except_paths=keys.globs("exceptPaths"),
        commands=keys.patterns("bashPatterns", "bashPattern", "commands"),
        imports=keys.words("importPatterns", "imports"),
        tools=keys.choices(("read", "write"), "access"),
        signals=_one(keys, "promptSignals", _signals),
        retrieval=_one(keys, "retrieval", _retrieval),
        moments=keys.choices(rules.MOMENTS, "moments", "moment"),
        counter=_one(keys, "counter", _counter),
        cues=_each(keys, "cues", _cue),
        routes=_each(keys, "routes", _route),
        pairs_with=keys.words("pairsWith"),
        requires=read_evidence(keys.mapping("requires")),
        paths_require=read_evidence(keys.mapping("pathsRequire")),
        unless=Evidence(groups=tuple(filter(None, unless))) if any(unless) else None,
        likely=read_evidence(keys.mapping("likely")),
        boosts=_each(keys, "boosts", _boost),
        agents=keys.words("agents"),
        repeat=keys.count("repeat", 1),
        checks=_each(keys, "validate", _check),
        chains=_each(keys, "chainTo", _chain),
        companions=_each(keys, "coInject", _companion),
        action=read_action(keys, "action"),
        once=keys.flag("once"),
        outside=_outside(keys),
        labels=_each(keys, "labels", _label),
        examples=_one(keys, "examples", _examples) or (),
    )

"""Rules as the entries of a version 2 manifest, and how a manifest differs from its rules."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs

from hookledger.engine.globs import glob_regex
from hookledger.events.rules import Companion, Example, Rule

VERSION = 2

# Fields whose key in a file is not simply their name in camel case.
_KEYS = {
    "paths": "pathPatterns", "commands": "bashPatterns", "imports": "importPatterns", "tools": "access",
    "signals": "promptSignals", "checks": "validate", "chains": "chainTo", "companions": "coInject",
    "outside": "writesOutside", "skip_if": "skipIfFileContains", "upgrade_to": "upgradeToSkill",
    "target": "targetSkill",
}  # fmt: skip
_NOT_WRITTEN = ("name", "source", "owner", "format", "scope", "loaded_by", "text", "passages", "examples")
_ALWAYS_WRITTEN = {"priority", "summary", "docs", "paths", "commands", "imports", "severity", "message", "min_score"}
_ALWAYS_WRITTEN |= {"phrases", "all_of", "any_of", "none_of"}


def _as_json(value: Any) -> Any:
    """Converts a rule, or a part of one, to JSON values under a file's keys. Most defaults are left out."""
    if isinstance(value, Companion):
        when = {"allProjectFacts": list(value.project_facts), "allRuntimeFacts": list(value.runtime_facts)}
        return {"targetSkill": value.target, "mode": "force" if value.force else "prefer", "when": when}
    if isinstance(value, Struct):
        skipped = _NOT_WRITTEN if isinstance(value, Rule | Example) else ()
        return {
            _KEYS.get(field.name) or re.sub("_(.)", lambda found: found[1].upper(), field.name): _as_json(item)
            for field in structs.fields(value)
            if field.name not in skipped
            if (item := getattr(value, field.name)) != field.default or field.name in _ALWAYS_WRITTEN
        }
    return [*map(_as_json, value)] if isinstance(value, tuple) else value


def _import_regex(name: str) -> str:
    """The regular expression by which the plugin finds an import of this module."""
    module = "[^'\"]*".join(map(re.escape, name.split("*")))
    return rf"""(?:from\s+|require\s*\(\s*|import\s*\(\s*)['"]{module}(?:/[^'"]*)?['"]"""


def entry_of(rule: Rule, body_path: str) -> dict[str, Any]:
    """Builds a rule's entry in a manifest.

    It has every key that `read_rule` reads, and the regular expressions that the plugin expects beside the patterns.
    """
    entry: dict[str, Any] = _as_json(rule)
    if rule.outside == ():
        entry["writesOutside"] = True
    if rule.unless and all(group == type(group)(facts=group.facts) for group in rule.unless.groups):
        entry["suppressWhenProjectFacts"] = [fact for group in entry.pop("unless")["groups"] for fact in group["facts"]]
    return entry | {
        **({"bodyPath": body_path} if body_path else {"summary": rule.text or rule.summary}),
        "pathRegexSources": [(glob_regex(glob) or "").removeprefix("(?s:")[:-1] for glob in rule.paths],
        "bashRegexSources": list(rule.commands),
        "importRegexSources": [{"source": _import_regex(name), "flags": "m"} for name in rule.imports],
    }


def _behaviour(rule: Rule) -> dict[str, Any]:
    """The keys of a rule's entry on which a manifest and a rule file must agree.

    Words are left out, since the plugin's own manifests keep only some of them.
    """
    entry = entry_of(structs.replace(rule, text="", summary="", description=""), "")
    return {key: value for key, value in entry.items() if not key.endswith("RegexSources")}


def differences(sources: Mapping[str, Rule], built: Mapping[str, Rule]) -> Iterator[tuple[str, str]]:
    """Each rule on which a manifest and the rule files disagree, and how."""
    for name in sorted(sources.keys() | built.keys()):
        if name not in built or name not in sources:
            yield name, f"it lacks {name}" if name in sources else f"it has {name}, which no rule file has"
            continue
        wanted, found = _behaviour(sources[name]), _behaviour(built[name])
        if keys := sorted(key for key in wanted.keys() | found.keys() if wanted.get(key) != found.get(key)):
            yield name, f"it differs from {sources[name].source} in {', '.join(keys)}"


def encode(entries: Mapping[str, Any], generated_at: str) -> bytes:
    """The bytes of a manifest file that holds these entries."""
    manifest = {"generatedAt": generated_at, "version": VERSION, "skills": entries}
    return msgspec.json.format(msgspec.json.encode(manifest), indent=2) + b"\n"

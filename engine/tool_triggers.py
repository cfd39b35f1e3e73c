"""Which rules a tool call brings up, by its paths, its commands and the imports that it writes."""

import posixpath
import re
from collections.abc import Iterator

from hookledger.engine.globs import fits, glob_matches, has_classes, spellings
from hookledger.engine.imports import imported_names
from hookledger.engine.index import across_lines, is_guard
from hookledger.engine.inquiry import Inquiry, Place, ranked
from hookledger.engine.patterns import compile_linear
from hookledger.engine.scene import Candidate, within
from hookledger.engine.shell.script import Script
from hookledger.events import limits
from hookledger.events.calls import ToolCall, ToolKind
from hookledger.events.decisions import Trigger
from hookledger.events.rules import Cue, Rule

# A rule and what matched. `subjects` are the files or commands on which it did, for `allow` to be compared with.
Hit = tuple[Rule, Trigger, Cue | None, set[str]]

# Nobody writes these by hand. The second kind are ordinary words, so they count only at the top of a package.
_NOT_SOURCE = re.compile(
    r"(?:^|/)(node_modules|bower_components|site-packages|__pycache__|\.(?:git|venv|tox|next|nuxt|svelte-kit|turbo))/"
    r"|^(dist|build|out|target|vendor|venv|coverage)/"
)


def generated_folder(place: Place) -> str | None:
    """The dependency or build folder in which a file lies."""
    found = _NOT_SOURCE.search(place.shown) or (place.package and _NOT_SOURCE.search(place.local))
    return found[1] or found[2] if found else None


def _covers(rule: Rule, place: Place) -> bool:
    if rule.tools and ("read" if place.access == "read" else "write") not in rule.tools:
        return False
    if rule.scope and not (place.relative and within(place.relative, rule.scope)):
        return False
    paths = (within(place.shown, rule.scope) or place.shown, place.local)
    return not (rule.except_paths and any(glob_matches(rule.except_paths, p, has_classes(rule)) for p in paths))


def path_hits(inquiry: Inquiry, place: Place) -> Iterator[tuple[Rule, str]]:
    """Each rule and pattern that matches a file."""
    texts: list[str] = []
    bases: list[str | None] = []  # The folder from which each text starts; None if from outside the project.
    if place.relative:
        for base in dict.fromkeys(["", place.package, *inquiry.index.scopes]):
            if path := within(place.relative, base):
                texts += spellings(path)
                bases += [base] * 3
    from_home = within(place.path, inquiry.settings.user_home or "/")
    texts += [place.path, f"~/{from_home}" if from_home else "", place.path.lstrip("/"), posixpath.basename(place.path)]
    bases += [None] * 4
    generated = generated_folder(place)

    def counts(rule: Rule, glob: str, at: int) -> bool:
        if bases[at] is None:  # Guards reach outside the project with any pattern that does not start at its root.
            anywhere = rule.action != "inform" and not place.relative and ("/" not in glob or glob.startswith("**/"))
            return glob.startswith(("/", "~/")) if at < len(texts) - 2 else anywhere
        by_package = bases[at] == place.package and not has_classes(rule)
        return (bases[at] == rule.scope or by_package) and fits(glob, texts[at])

    for rule, glob, where in inquiry.index.globs.search(tuple(texts), inquiry.time_budget):
        wanted = not generated or rule.action != "inform" or generated in glob
        if wanted and any(counts(rule, glob, at) for at in where) and _covers(rule, place):
            yield rule, glob
    for rule, pattern, _ in inquiry.index.path_regexes.search((place.path, place.shown), inquiry.time_budget):
        if _covers(rule, place):
            yield rule, pattern


def import_hits(inquiry: Inquiry, place: Place, text: str) -> Iterator[tuple[Rule, str]]:
    if generated_folder(place) or not (names := imported_names(place.path, text)):
        return
    if place.path.endswith((".py", ".pyi")):  # A submodule counts for its packages, as a subpath does in JavaScript.
        names = tuple(name.rsplit(".", up)[0] for name in names for up in range(min(8, name.count(".") + 1)))
    for rule, name, _ in inquiry.index.imports.search(names, inquiry.time_budget):
        if _covers(rule, place):
            yield rule, name


def _escapes(inquiry: Inquiry, rule: Rule, place: Place) -> bool:
    if place.access == "read" or place.path in inquiry.call.links:
        return False  # A link is judged by where it leads, which is a place of its own.
    home, project = inquiry.settings.user_home, inquiry.scene.project
    roots = [home + root[1:] if root[:2] in ("~", "~/") else root for root in rule.outside or ()]
    roots = [
        posixpath.normpath(posixpath.join(project, root)) for root in roots or (".", *inquiry.settings.allowed_roots)
    ]
    return all(within(place.path, root) is None for root in roots)


def beyond_names(script: Script, pattern: str, views: list[str]) -> list[str]:
    compiled = len(views) <= limits.NAME_CHECKS and compile_linear(across_lines(pattern))
    return [view for view in views if not (compiled and script.only_names(compiled, view))]


def _hits(inquiry: Inquiry, call: ToolCall) -> Iterator[Hit]:
    index, script = inquiry.index, inquiry.script
    for place in inquiry.places:
        for rule, pattern in path_hits(inquiry, place):
            yield rule, Trigger("path", pattern, place.shown), None, {place.path}
        for rule in index.fences:
            if _escapes(inquiry, rule, place):
                yield rule, Trigger("outside", "", place.path), None, {place.path}
    if call.command:
        # What could not be parsed is matched raw by guards: whole, and piece by piece for the sake of anchors.
        pieces = () if script.sound else (call.command, *map(str.strip, re.split(r"[\n;&|()`]+", call.command)))
        texts = (*script.views, *dict.fromkeys(pieces))
        for number, (rule, (pattern, cue), where) in enumerate(index.commands.search(texts, inquiry.time_budget)):
            subjects = [texts[at] for at in where if at < len(script.views) or is_guard(rule)]
            if script.mentions and rule.action == "inform" and number < limits.NAME_CHECKED_PATTERNS:
                subjects = beyond_names(script, pattern, subjects)
            if subjects and inquiry.in_scope(rule) and (cue is None or inquiry.holds(cue.when)):
                trigger = Trigger("cue" if cue else "command", pattern, min(subjects, key=len))
                yield rule, trigger, cue, set(subjects)
    for path, text in call.written.items():
        place = inquiry.place(path, "write")
        for rule, name in import_hits(inquiry, place, f"{text}\n{call.replaced}" if call.replaced else text):
            yield rule, Trigger("import", name, place.shown), None, {path}
    for rule, cue in index.any_tool:
        if call.kind in ("read", "write", "shell") and inquiry.in_scope(rule) and inquiry.holds(cue.when):
            yield rule, Trigger("cue", "any tool", call.tool), cue, {call.tool}


def tool_candidates(inquiry: Inquiry, call: ToolCall) -> list[Candidate]:
    """Advice and guards. A rule comes once for its own patterns, and once for each of its cues."""
    found = [(inquiry.candidate(rule, trigger, cue), subjects) for rule, trigger, cue, subjects in _hits(inquiry, call)]
    allowed = [(hit, subjects) for hit, subjects in found if hit.rule.action == "allow" and not hit.barred]
    best: dict[tuple[str, Cue | None], Candidate] = {}
    for candidate, subjects in found:
        rule = candidate.rule
        if rule.action in ("allow", "record"):
            continue
        lifted = [s for hit, s in allowed if hit.rule.owner == rule.owner and hit.rule.priority >= rule.priority]
        if rule.format == "catalog":  # Its first entry that matches wins, whatever that decides.
            earlier = ((hit, s) for hit, s in found if hit.rule.source == rule.source and not hit.barred)
            lifted += [s for hit, s in earlier if hit.rule.priority > rule.priority]
        if lifted and not candidate.barred and not subjects.difference(*lifted):
            candidate.barred = "exempted"
        known = best.get((rule.name, candidate.cue))
        if known is None or (known.barred and not candidate.barred):
            best[rule.name, candidate.cue] = candidate
    return ranked(list(best.values()))


def unchecked_guards(inquiry: Inquiry, kind: ToolKind, whole: bool) -> list[Candidate]:
    """Guards that might have matched, had the call been readable in full or had their patterns finished."""
    call, gave_up = inquiry.call, inquiry.time_budget.gave_up
    lost_files = not whole or "files" in call.cut or "command" in call.cut
    lost_files = lost_files or len(inquiry.script.touches) > limits.TOUCHES
    candidates = []
    for rule in inquiry.index.guards:
        on_files = rule.paths or rule.path_regexes or rule.outside is not None
        on_files = on_files and kind in ("shell", *(rule.tools or ("read", "write")))
        on_commands = kind == "shell" and rule.commands and (not whole or "command" in call.cut)
        on_imports = kind == "write" and rule.imports and (not whole or "written" in call.cut)
        if slow := next(
            (p for p in (*map(across_lines, rule.commands), *rule.path_regexes) if gave_up(rule.owner, p)), None
        ):
            candidates.append(inquiry.candidate(rule, Trigger("unchecked", slow, "its pattern ran out of time")))
        elif on_commands or on_imports or (on_files and lost_files):
            candidates.append(inquiry.candidate(rule, Trigger("unchecked", "", "the call could not be read in full")))
    return candidates

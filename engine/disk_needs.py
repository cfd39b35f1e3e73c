"""What a rule set could want to know of the disk, so that the observer reads nothing else."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from hookledger.engine.conditions.base import Condition
from hookledger.engine.conditions.file_place import SecretFile
from hookledger.engine.conditions.file_use import FileIsUsed
from hookledger.engine.conditions.logic import leaves
from hookledger.engine.conditions.path_patterns import PathPatterns
from hookledger.engine.conditions.text_change import OnText
from hookledger.engine.edits import may_span_lines
from hookledger.engine.file_globs import FileGlob, file_glob
from hookledger.engine.globs import is_foreign
from hookledger.engine.patterns import PatternSet
from hookledger.engine.rules.lowering import Clause


def _globs_of(condition: Condition, clause: Clause) -> Iterator[FileGlob]:
    """Yields the globs by which a condition tells one file from another."""
    rule = clause.rule
    if isinstance(condition, FileIsUsed | OnText):
        yield from condition.globs
    elif isinstance(condition, PathPatterns) and rule.action != "inform":
        for text in (*rule.paths, *rule.except_paths):
            yield file_glob(text, rule.scope, is_foreign(rule))
            if not text.startswith("~/"):  # It may also start at a package, or at a folder outside the project.
                yield file_glob(f"/**/{text.removeprefix('./').lstrip('/')}", "", is_foreign(rule))


@lru_cache(maxsize=64)
def spanning_patterns(conditions: tuple[OnText, ...]) -> PatternSet:
    """Returns those patterns of some conditions that might match more than one line."""
    return PatternSet((one for each in conditions for one in each.patterns if may_span_lines(one)), "(?m)")


class DiskNeeds:
    """The globs and the conditions on text of some clauses."""

    def __init__(self, clauses: Iterable[Clause]) -> None:
        globs: dict[FileGlob, None] = {}
        self._on_text: dict[str, dict[OnText, None]] = {}
        self.secret_files = self.secrets = False
        for clause in clauses:
            for condition in leaves(clause.trigger):
                globs.update(dict.fromkeys(_globs_of(condition, clause)))
                self.secret_files |= isinstance(condition, SecretFile)
                if isinstance(condition, OnText):
                    self.secrets |= condition.key.name == "secret"
                    for glob in condition.globs:
                        self._on_text.setdefault(glob.pattern, {})[condition] = None
        self._reaching = list({glob.stem: glob for glob in globs}.values())
        self._names = {name for glob in globs for name in re.split(r"[/{},]", glob.text)}
        self._patterns = PatternSet(glob.pattern for glob in globs)
        self.text = bool(self._on_text)

    def reach_into(self, folder_spellings: tuple[str, ...]) -> bool:
        """Tells whether anything in a folder could matter."""
        return self.secret_files or any(glob.reaches_into(folder_spellings) for glob in self._reaching)

    def name(self, folder: str) -> bool:
        """Tells whether some glob names a folder, such as `dist`."""
        return folder in self._names

    def globs_for(self, spellings: tuple[str, ...]) -> frozenset[str]:
        """Returns the patterns of the globs that may match a file."""
        found = self._patterns.scan(spellings)
        return frozenset([*(self._patterns.together if found is None else found), *self._patterns.apart])

    def on_text(self, patterns: frozenset[str]) -> tuple[OnText, ...]:
        """Returns the conditions that could ask for the text of a file, given `globs_for` it."""
        return tuple({one: None for pattern in sorted(patterns) for one in self._on_text.get(pattern, ())})

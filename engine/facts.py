"""The recorded facts that are in force for a call: the rules, the settings and the project's profiles."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hookledger.engine.evidence import ProjectEvidence
from hookledger.events.facts import ProjectProfiled, RulesLoaded

if TYPE_CHECKING:
    from hookledger.engine.index import RuleIndex


class Facts:
    """The facts that outlast a call. A session's stream gets their events again only when they change."""

    def __init__(self, loaded: RulesLoaded, index: "RuleIndex", profiles: Sequence[ProjectProfiled] = ()) -> None:
        self.loaded, self.index, self.profiles = loaded, index, profiles
        self.project, self.settings = loaded.project, loaded.settings
        self._evidence: dict[tuple[str, ...], ProjectEvidence] = {}

    def evidence(self, packages: tuple[str, ...]) -> ProjectEvidence:
        """Returns what the project's root and these packages show of themselves."""
        if packages not in self._evidence:
            by_package = {fact.package: fact.profile for fact in self.profiles}
            profiles = [by_package[package] for package in ("", *packages) if package in by_package]
            self._evidence[packages] = ProjectEvidence(self.index.rule_set, self.settings, profiles)
        return self._evidence[packages]

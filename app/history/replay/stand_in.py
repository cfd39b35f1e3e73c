"""What stands in for the project of an imported transcript, which recorded nothing about it."""

import os

from hookledger.engine.index import RuleIndex
from hookledger.events import codec
from hookledger.events.facts import ProjectProfiled
from hookledger.events.redaction.redactor import Redactor
from hookledger.sources.cache import Reads, SourceCache
from hookledger.sources.profile import read_profile


def profile_today(own: str, current: str, index: RuleIndex) -> ProjectProfiled:
    """Profiles the session's own project as it is now or, if that is not on this machine, the current one."""
    root = own if os.path.isdir(own) else current
    profile = read_profile(Reads(SourceCache()), root, "", index.questions, os.environ.get("PATH", ""), Redactor())
    return ProjectProfiled(digest=codec.digest_of(profile), profile=profile)

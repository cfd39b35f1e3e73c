"""Reads a subfolder's AGENTS.md and CLAUDE.md as rules, for the hosts that do not load them themselves."""

import re

from hookledger.engine.rules.formats.foreign import AGENTS_GUIDE, CLAUDE_GUIDE, GUIDES, guide_rule
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.redactor import Redactor, storable
from hookledger.sources.cache import Reads
from hookledger.sources.project import may_have_guides
from hookledger.sources.rule_files import Folder, read_text

_GEMINI_GUIDE = "GEMINI.md"
_CLAUDE_ROOT_GUIDES = (CLAUDE_GUIDE, f".claude/{CLAUDE_GUIDE}", "CLAUDE.local.md")
# A line that only names the other guide: an import, or a link that git checked out as text.
_POINTER = lazy_pattern(r"(?m)^[ \t]*@?(?:\./)?(?:AGENTS|CLAUDE)\.md[ \t]*$")


def _includes(text: str, name: str, guide: str) -> bool:
    """Whether a file's text imports the guide `name`, or holds all of it, as a link or a copy does."""
    return guide in text or bool(re.search(rf"(?<!\S)@(?:\./)?{re.escape(name)}\b", text))


def _own_files(texts: dict[str, str], root_has_claude_guide: bool) -> dict[str, tuple[str, ...]]:
    """Says which of a folder's guides each host loads itself, when its agent works there."""
    claude_falls_back = CLAUDE_GUIDE not in texts and not root_has_claude_guide
    return {
        "claude": (AGENTS_GUIDE,) if claude_falls_back else (CLAUDE_GUIDE,),
        "copilot": GUIDES,
        "cursor": (AGENTS_GUIDE,),
        "gemini": (_GEMINI_GUIDE,),
        "opencode": (AGENTS_GUIDE,) if AGENTS_GUIDE in texts else (CLAUDE_GUIDE,),
    }


def _loads(host: str, own: str, name: str, guide: str) -> bool:
    """Whether a host that loads the text `own` has the guide with it. Only some hosts follow imports."""
    return _includes(own, name, guide) if host in ("claude", "gemini") else guide in own


def read_guides(reads: Reads, folder: Folder, redactor: Redactor) -> tuple[Parsed, ...]:
    """Reads the guides of one nested folder. A guide whose text the other one holds too counts once."""
    if not (may_have_guides(folder.scope) and folder.may_read(folder.path)):
        return ()
    found, texts = [], {}
    for name in (*GUIDES, _GEMINI_GUIDE):
        if reads.exists(path := f"{folder.path}/{name}"):
            try:
                texts[name] = "\n".join(read_text(reads, folder, path).splitlines()).strip()
            except OSError as error:
                if name in GUIDES:
                    found.append(folder.problem(path, f"cannot be read: {error.strerror}"))
    own_files = _own_files(texts, any(reads.exists(f"{folder.project}/{name}") for name in _CLAUDE_ROOT_GUIDES))
    earlier = ""
    for name in GUIDES:
        guide = _POINTER.sub("", texts.get(name, "")).strip()
        if guide in earlier:
            continue
        hosts = tuple(
            host
            for host, files in own_files.items()
            if name in files or any(_loads(host, texts.get(file, ""), name, guide) for file in files)
        )
        text = guide.removeprefix(f"{earlier}\n").strip()  # A copy with additions brings only those.
        source, scope = folder.shown(f"{folder.path}/{name}"), storable(folder.scope).decode()
        found.append(Parsed((guide_rule(source, scope, redactor.text(text), hosts),)))
        earlier = guide
    return tuple(found)

"""What a project has that hookledger can start from, which `install` reports."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookledger.engine.rules.formats.foreign import GUIDES, is_guide
from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure
from hookledger.history.stores import open_local
from hookledger.install.provided import provide
from hookledger.proposals.adopt import adopt, find_sources, place_of
from hookledger.rulebook.inventory import take_inventory
from hookledger.sources.home import Home, user_home
from hookledger.sources.project import FOLDER

_SESSION_ID = 36  # A transcript's name ends in its session's UUID.


class Survey(Struct, frozen=True):
    """Counts of what was found. `transcripts` are this project's that are not in the ledger, by their folder."""

    root_guides: list[str]
    nested_guides: int
    rules: int
    adoptable: int
    transcripts: dict[str, int]


def _mentions(path: Path, root: str) -> bool:
    """Whether a Codex transcript's first line, which names its working folder, names the project."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.search(rb'"cwd": ?"%s["/]' % re.escape(os.fsencode(root)), file.readline(limits.PATH)))
    return False


def _transcripts(root: str, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """Yields each of the project's transcripts that Claude Code or Codex keeps, after the folder to import it from."""
    home = Path(user_home(env))
    claude = Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude", "projects", re.sub(r"[^a-zA-Z0-9]", "-", root))
    if os.path.isdir(claude):
        yield from ((claude, file) for file in claude.glob("*.jsonl") if not file.name.startswith("agent-"))
    codex = Path(env.get("CODEX_HOME") or home / ".codex", "sessions")
    newest = sorted(codex.glob("*/*/*/*.jsonl"), reverse=True)[: limits.OFFERED_TRANSCRIPTS]
    yield from ((codex, file) for file in newest if file.is_file() and _mentions(file, root))


def new_transcripts(home: Home, root: str, env: Mapping[str, str]) -> dict[str, int]:
    """Counts the project's transcripts that are not in the ledger, by the folder to import them from."""
    found: dict[str, int] = {}
    with suppress(Failure, OSError), open_local(home) as ledger:  # `doctor` is the place to hear of a damaged ledger.
        known = {stream.session_id for stream in ledger.streams()}
        for folder, file in _transcripts(root, env):
            if file.stem[-_SESSION_ID:] not in known:
                found[str(folder)] = found.get(str(folder), 0) + 1
    return found


def _adoptable(home: Home, root: str, env: Mapping[str, str]) -> int:
    """Counts the permissions and hookify rules that `rules adopt` converts, or gives 0 if it would write nothing."""
    with suppress(BadInput, Failure):  # That command says what is wrong with a file.
        found = adopt(find_sources(root), root, user_home(env))
        for draft in found.drafts:
            path = Path(root, FOLDER, "rules", f"{place_of(draft, root)}.md")
            if provide(home, path, draft.text.encode(), dry_run=True) == "written":
                return found.converted
    return 0


def survey(home: Home, root: str, env: Mapping[str, str]) -> Survey:
    """Looks over a project. It writes and imports nothing."""
    rules = [rule for rule in take_inventory(home, root, env).rules.rules if rule.format != "preset"]
    guides = sum(map(is_guide, rules))
    return Survey(
        root_guides=[name for name in GUIDES if os.path.exists(f"{root}/{name}")],
        nested_guides=guides,
        rules=len(rules) - guides,
        adoptable=_adoptable(home, root, env),
        transcripts=new_transcripts(home, root, env),
    )

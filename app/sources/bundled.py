"""The presets, starter rules and playbooks that ship with hookledger."""

from functools import lru_cache, partial
from pathlib import Path

from hookledger import engine
from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.engine.rules.presets import Preset, read_preset
from hookledger.events.rules import Rule
from hookledger.sources.parse_cache import ParseCache

BUNDLED = Path(engine.__file__).parent / "bundled"
PLAYBOOKS = BUNDLED / "playbooks"


@lru_cache(maxsize=2)
def bundled_presets(parses: ParseCache | None = None) -> tuple[Preset, ...]:
    """The presets that ship with hookledger, read once."""
    presets = []
    for path in sorted(BUNDLED.glob("presets/*.md")):
        inputs = path.stem, path.read_text("utf-8")
        read = partial(read_preset, *inputs)
        presets.append(parses.get(inputs, Preset, read) if parses else read())
    return tuple(presets)


def starter_files() -> list[Path]:
    """What `rules enable` can copy: the starter rules, and then the playbooks."""
    return [file for kind in ("starters", "playbooks") for file in sorted(BUNDLED.glob(f"{kind}/*.md"))]


def read_playbooks() -> dict[str, Rule]:
    """The playbooks, by name. Each is one rule file, which is also its prompt and its skill."""
    files = sorted(PLAYBOOKS.glob("*.md"))
    return {file.stem: parse_markdown(file.read_text("utf-8"), Rule(file.stem)).rules[0] for file in files}

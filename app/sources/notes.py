"""A folder of Markdown notes, as passages that can be searched."""

from functools import lru_cache

from msgspec import structs

from hookledger.engine.retrieval.notes import NoteIndex, pinned_note, split_note
from hookledger.engine.rules.formats.frontmatter import Unreadable
from hookledger.engine.rules.formats.markdown import Parsed
from hookledger.events import limits
from hookledger.events.redaction.redactor import Redactor
from hookledger.events.rules import Passage, Problem
from hookledger.sources.cache import Reads
from hookledger.sources.rule_files import Folder, read_text, walk_files


@lru_cache(maxsize=8192)
def _passages(source: str, text: str, redactor: Redactor) -> list[Passage]:
    """Redacts a note and splits it into passages."""
    return split_note(source, redactor.text(text))


@lru_cache(maxsize=8192)
def _pinned(source: str, text: str, redactor: Redactor) -> Passage | None:
    """Returns a pinned note, redacted. Raises Unreadable if it asks to be pinned and cannot be."""
    if not (note := pinned_note(source, text)):
        return None
    if len(note.text) > limits.PINNED_NOTE:
        raise Unreadable(1, f"a pinned note can have {limits.PINNED_NOTE:,} characters, and it has {len(note.text):,}")
    return structs.replace(note, text=redactor.text(note.text))


def read_notes(reads: Reads, folder: Folder, redactor: Redactor) -> tuple[NoteIndex, list[Parsed]]:
    """Indexes the Markdown notes in a folder. Also returns a problem for each that could not be read."""
    passages: list[Passage] = []
    pinned: list[Passage] = []
    refused: list[Parsed] = []
    characters_left = limits.RULE_FOLDER_BYTES
    for path in walk_files(reads, folder, refused):
        if path.lower().endswith((".md", ".markdown")) and "/." not in path[len(folder.path) :]:
            try:
                text = read_text(reads, folder, path)
            except OSError as error:
                refused.append(folder.problem(path, f"cannot be read: {error.strerror}"))
                continue
            if (characters_left := characters_left - len(text)) < 0:
                megabytes = limits.RULE_FOLDER_BYTES // limits.MB
                refused.append(folder.problem(folder.path, f"it holds over {megabytes} MB, so the rest was not read"))
                break
            source = folder.shown(path)
            passages += _passages(source, text, redactor)
            try:
                if note := _pinned(source, text, redactor):
                    pinned.append(note)
            except Unreadable as error:
                message = redactor.text(f"{error.reason}, so it is searched but not pinned")
                refused.append(Parsed(problems=(Problem(source, error.line, message),)))
    return NoteIndex(passages, pinned), refused

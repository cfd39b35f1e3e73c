"""What installs did to a settings file, kept so that an uninstall can give back its exact bytes.

Settings can hold secrets, so a receipt has no copy of them: only digests, offsets, and the text that an
install replaced, which is blanks, `null` and earlier entries of ours.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from hookledger.install.settings.safe_write import read_file, replace_file, resolved
from hookledger.install.settings.splice import Splice, apply


class UndoStep(Struct, frozen=True):
    """One edit that an install made, and the splices that reverse it."""

    digest: str  # Of the text that the step left.
    undo: list[Splice]


class Receipt(Struct, frozen=True):
    """Everything that installs did to one settings file."""

    steps: list[UndoStep] = []
    created: bool = False  # There was no file.
    folders: int = 0  # How many of the folders above it were missing too.
    top_level: dict[str, Any] = {}  # Keys that were added because the host requires them.

    def steps_to(self, text: str) -> list[UndoStep]:
        """The steps that led to this text: none if it was edited since, and not those of a write that failed."""
        digests = [step.digest for step in self.steps]
        current = digest(text)
        return self.steps[: digests.index(current) + 1] if current in digests else []

    def undo(self, text: str) -> str:
        """Returns the text as it was before the installs, or unchanged if it was edited since."""
        for step in reversed(self.steps_to(text)):
            text, _ = apply(text, step.undo)
        return text


def digest(text: str) -> str:
    """Returns the SHA-256 of a text, in hexadecimal."""
    return hashlib.sha256(text.encode()).hexdigest()


def load_receipt(receipts: Path, settings: Path) -> Receipt:
    """Reads a settings file's receipt from the `receipts` folder. A missing one reads as empty."""
    try:
        return msgspec.json.decode(read_file(receipt_path(receipts, settings)) or b"{}", type=Receipt)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return Receipt()  # A damaged receipt is a lost one: our entries can still be found and removed.


def store_receipt(receipts: Path, settings: Path, receipt: Receipt | None) -> None:
    """Saves a settings file's receipt or, given None, deletes it."""
    path = receipt_path(receipts, settings)
    replace_file(path, read_file(path), None if receipt is None else msgspec.json.encode(receipt), mode=0o600)


def receipt_path(receipts: Path, settings: Path) -> Path:
    """Returns where a settings file's receipt is kept. Links to one file share a receipt."""
    return receipts / f"{hashlib.sha256(os.fsencode(resolved(settings))).hexdigest()[:32]}.json"

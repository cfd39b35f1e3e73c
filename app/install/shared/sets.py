"""Adds, updates and removes a project's sets of shared rules. Each command changes everything or nothing."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct

from hookledger.events.errors import BadInput, Failure
from hookledger.install.settings.safe_write import read_file, replace_file
from hookledger.install.shared.fetch import Fetched, fetch, is_path, is_remote, write_files
from hookledger.install.shared.lock import LOCK, RULES, SET_NAME, Pin, differences, digests, lock_text, read_lock


class SetChange(Struct, frozen=True):
    """What a command did to one set. `exemptions` are its `allow` rules, which can lift the project's guards."""

    name: str
    source: str
    commit: str
    added: list[str]
    changed: list[str]
    removed: list[str]
    rules: list[str]
    exemptions: list[str]


def _change(root: str, name: str, old: Pin | None, new: Fetched | None) -> SetChange:
    """Compares a set's files as they are on disk with those that are to replace them."""
    before, after = digests(Path(root, RULES, name)), new.pin.files if new else {}
    pin, rules = new.pin if new else old or Pin("", {}), new.rules if new else []
    return SetChange(
        name,
        pin.source,
        pin.commit,
        added=[file for file in after if file not in before],
        changed=[file for file in after if before.get(file, after[file]) != after[file]],
        removed=[file for file in before if file not in after],
        rules=[rule.name for rule in rules],
        exemptions=[rule.name for rule in rules if rule.action == "allow"],
    )


def _apply(root: str, pins: dict[str, Pin], sets: dict[str, Fetched | None], force: bool) -> list[SetChange]:
    """Replaces each set's folder with what was fetched, or removes it for None, and writes the lock file.

    A failure puts everything back.
    """
    for name in sets if not force else ():
        for path, change in differences(root, name, pins.get(name, Pin("", {}))).items():
            if change != "deleted":
                raise Failure(
                    f"{path} was {change} here, and would be lost. Nothing was changed. Move it, or add --force."
                )
    lock, rules = Path(root, LOCK), Path(root, RULES)
    before = read_file(lock)
    if read_lock(root) != pins:
        raise Failure(f"{LOCK} was changed meanwhile. Nothing was changed. Try again.")
    after = {name: pin for name, pin in pins.items() if name not in sets}
    after |= {name: fetched.pin for name, fetched in sets.items() if fetched}
    changes = [_change(root, name, pins.get(name), fetched) for name, fetched in sets.items()]
    rules.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=lock.parent, prefix=".new-") as scratch, ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            source.rename(target)
            undo.callback(target.rename, source)

        for name, fetched in sets.items():
            if fetched:
                write_files(Path(scratch, f"new-{name}"), fetched.files)
            if os.path.lexists(rules / name):
                move(rules / name, Path(scratch, f"old-{name}"))
            if fetched:
                move(Path(scratch, f"new-{name}"), rules / name)
        replace_file(lock, before, lock_text(after))
        undo.pop_all()
    return changes


def _split(written: str, root: str) -> tuple[str, str]:
    """Splits SOURCE[@REF]. A relative path is made to start from the project, where teammates will look for it."""
    source, _, ref = written.rpartition("@")
    if os.path.isdir(written) or not (is_remote(source) or (is_path(source) and ":" not in ref)):
        source, ref = written, ""
    if is_path(source) and not os.path.isabs(source):
        source = os.path.relpath(source, root)
    return source, ref


def add(root: str, written: str, name: str = "", path: str = "", *, force: bool = False) -> list[SetChange]:
    """Copies in the rules of SOURCE[@REF]. Adding a source again moves its set to that ref."""
    pins, (source, ref), path = read_lock(root), _split(written, root), path and os.path.normpath(path)
    same = [known for known, pin in pins.items() if pin.source == source and path in ("", pin.path)]
    if not name and same:
        name, path = same[0], pins[same[0]].path
    fetched = fetch(root, Pin(source, {}, ref, path))
    last_part = re.split("[/:]", os.path.normpath(os.path.join(root, source)))[-1]
    name = name or re.sub(r"[^A-Za-z0-9._-]+", "-", last_part.removesuffix(".git")).strip("._-")
    if not SET_NAME.fullmatch(name):
        raise BadInput(f"{name[:80]!r} cannot name a folder of rules. Give --name, in letters, digits and dashes.")
    if name in pins and name not in same and not force:
        raise BadInput(
            f"{name} is already pinned to {pins[name].source}. Give another --name, or --force to replace it."
        )
    if name not in pins and os.path.lexists(Path(root, RULES, name)):
        raise BadInput(f"{RULES}/{name} exists, and is not a shared set. Give another --name.")
    return _apply(root, pins, {name: fetched}, force)


def _named(pins: dict[str, Pin], names: Sequence[str]) -> list[str]:
    """Finds the sets with these names or sources, or else all."""
    if not pins:
        raise BadInput("This project has no shared rules. `hookledger rules add SOURCE` copies some in.")
    by_source = {pin.source: name for name, pin in pins.items()}
    for name in names:
        if name not in pins and name not in by_source:
            raise BadInput(f"There is no shared set {name}. There are: {', '.join(pins)}.")
    return [name if name in pins else by_source[name] for name in names or pins]


def update(root: str, names: Sequence[str], *, force: bool = False) -> list[SetChange]:
    """Copies in what each set's branch or folder has now. A tag that has moved is refused without `force`."""
    pins, sets = read_lock(root), dict[str, Fetched | None]()
    for name in _named(pins, names):
        pin = pins[name]
        sets[name] = fetched = fetch(root, pin)
        if fetched.is_tag and fetched.pin.commit != pin.commit and not force:
            moved = f"the tag {pin.ref} has moved from {pin.commit[:12]} to {fetched.pin.commit[:12]}"
            raise Failure(f"{pin.source}: {moved}. Nothing was changed. If that was meant, add --force.")
    return _apply(root, pins, sets, force)


def remove(root: str, names: Sequence[str], *, force: bool = False) -> list[SetChange]:
    """Deletes sets and their pins. The name can be left out if there is only one."""
    pins = read_lock(root)
    if not names and len(pins) > 1:
        raise BadInput(f"Name the set to remove: {', '.join(pins)}.")
    return _apply(root, pins, dict.fromkeys(_named(pins, names)), force)

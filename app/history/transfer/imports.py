"""Importing files and folders: telling bundles from transcripts, and taking in each."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from msgspec import Struct

from hookledger.events.errors import BadInput
from hookledger.handlers.hosts import claude
from hookledger.history.transfer.batch_append import BatchAppender, Imported
from hookledger.history.transfer.transcript_files import identify
from hookledger.history.transfer.transcripts import TranscriptImporter
from hookledger.ledger.bundle import Header, bundle_entries, check_bundle, is_bundle
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import stream_with
from hookledger.sources.home import Home
from hookledger.sources.observer import Observer, root_for
from hookledger.sources.project_config import Project

_SUFFIXES = (".jsonl", ".jsonl.zst", ".bundle", ".bundle.gz")


class Sources(Struct):
    """What some paths hold. Every bundle here has been checked."""

    bundles: list[tuple[Path, Header]] = []
    transcripts: dict[tuple[str, str], list[Path]] = {}  # By host and session, with the main agent's file first.
    others: list[Path] = []
    unreadable: list[str] = []
    size: int = 0


def _files_below(folder: Path, unreadable: list[str]) -> Iterator[Path]:
    """Yields the files under a folder that are named like transcripts or bundles, and notes unreadable folders."""
    for parent, folders, names in os.walk(folder, onerror=lambda error: unreadable.append(str(error))):
        folders.sort()
        found = (Path(parent, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
        yield from filter(Path.is_file, found)


def _expand_paths(paths: Sequence[Path], unreadable: list[str]) -> Iterator[Path]:
    """Yields the files that the paths stand for. A transcript brings its subagents' files with it."""
    for path in paths:
        if path.is_dir():
            yield from _files_below(path, unreadable)
        elif path.is_file():
            yield path
            if (subagents := path.with_suffix("") / "subagents").is_dir():
                yield from _files_below(subagents, unreadable)
        else:
            raise BadInput(f"{path} {'is not a regular file' if path.exists() else 'does not exist'}.")


def find_sources(paths: Sequence[Path]) -> Sources:
    """Sorts the files at these paths into bundles and transcripts.

    Raises BadInput for a damaged bundle, so that nothing at all is imported.
    """
    sources = Sources()
    for path in {path.resolve(): path for path in _expand_paths(paths, sources.unreadable)}.values():
        try:
            if is_bundle(path):
                sources.bundles.append((path, check_bundle(path)))
            elif found := identify(path):
                host, first = found
                files = sources.transcripts.setdefault((host, first.payload["session_id"]), [])
                files.insert(len(files) if "agent_id" in first.payload else 0, path)
            elif path.suffix.lower() in (".jsonl", ".zst"):  # Claude Code leaves many that hold no message.
                sources.others.append(path)
                continue
            else:
                raise BadInput(
                    f"{path} is neither a bundle nor a transcript of Claude Code or Codex. Nothing was imported."
                )
            sources.size += path.stat().st_size
        except OSError as error:
            sources.unreadable.append(f"{path}: {error.strerror}")
    if not sources.bundles and not sources.transcripts:
        raise BadInput(
            next(iter(sources.unreadable), None)
            or f"No bundle or transcript is in {', '.join(map(str, paths[:3]))}. Give a file from "
            "`hookledger export --format bundle`, ~/.claude/projects or ~/.codex/sessions."
        )
    return sources


def import_bundle(ledger: Ledger, path: Path, header: Header, result: Imported) -> None:
    """Appends those events of a bundle that the ledger does not have yet.

    `header` is from check_bundle. Events that an earlier bundle brought must be the same in this one.
    """
    key = header.host, header.session_id
    if header.origin == ledger.id and stream_with(ledger, *key):
        result.skipped["recorded_sessions"] += 1
        return
    appender = BatchAppender(ledger, (*key, header.origin), header.project, result)
    earlier = ledger.rows(appender.existing) if appender.existing else iter(())
    for index, entry in enumerate(bundle_entries(path)):
        if not appender.existing or index >= appender.existing.length:
            appender.add(entry.time, entry.event, entry.body, entry.blobs, header.status)
        elif not (row := next(earlier, None)) or (row.time, row.body) != (entry.time, entry.body):
            raise BadInput(
                f"{path} differs at event {index} from the session {header.session_id} that was imported before, "
                f"so it was not imported. To replace that one, run `hookledger forget {header.session_id}` first."
            )
    appender.finish()


def import_sources(
    ledger: Ledger,
    sources: Sources,
    home: Home,
    env: Mapping[str, str],
    progress: Callable[[int], None],
    into: str = "",
) -> Imported:
    """Imports the bundles and then the transcripts. `progress` is told how many more of the sources' bytes are done.

    `into` is the project to which the transcripts' sessions move, if they are from another machine.
    """
    result = Imported(warnings=list(sources.unreadable))
    result.skipped.update(other_files=len(sources.others), unreadable_files=len(sources.unreadable))
    for path, header in sources.bundles:
        import_bundle(ledger, path, header, result)
        progress(path.stat().st_size)
    observer = Observer(home)
    # That variable turns off the hook of the shell that it is set in. It says nothing about past sessions.
    variables = {name: value for name, value in env.items() if name != "HOOKLEDGER_DISABLE"}

    @cache
    def project_for(cwd: str) -> Project:
        project = observer.project(root_for(cwd, claude.HOST, {"HOME": env.get("HOME", "")}), variables)
        for problem in project.problems:
            if problem.source == str(home.config):  # It may be what was to keep a secret or a project out.
                raise BadInput(f"{problem}. Correct it, and import again.")
        return project

    with closing(observer.cache):
        importer = TranscriptImporter(ledger, project_for, project_for(into) if into else None, result)
        for (host, _), paths in sources.transcripts.items():
            importer.take(host, paths, progress)
    return result

"""The `export` command, which writes the ledger as an audit log, a bundle or a trace."""

import gzip
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, cast

import msgspec
from cyclopts import Parameter

from hookledger.cli.options import Json, LedgerUrl, SessionName, scope_root
from hookledger.cli.terminal import progress, tell
from hookledger.cli.times import parse_since
from hookledger.events.display import safe
from hookledger.events.errors import BadInput
from hookledger.history.scope import find_session
from hookledger.history.stores import open_store
from hookledger.history.transfer import export as audit
from hookledger.history.transfer.output import replacing
from hookledger.history.transfer.readings import readings, readings_csv
from hookledger.ledger.bundle import bundle_lines
from hookledger.ledger.store import Store, read_position
from hookledger.projections.audit import audit_schema
from hookledger.sources.home import Home, find_home

Format = Literal["jsonl", "csv", "vercel", "bundle", "otlp"]
# The options that a format cannot honour. A bundle and a trace need their sessions whole.
_UNSUPPORTED_OPTIONS = {
    "jsonl": ("endpoint",),
    "csv": ("endpoint",),
    "vercel": ("endpoint", "type"),
    "bundle": ("endpoint", "project", "since", "until", "type", "text", "after"),
    "otlp": ("type", "text", "after"),
}


def _check_output(path: Path, home: Home) -> None:
    """Refuses an output path that is a folder, lies in a missing one, or is one of hookledger's own files."""
    if path.is_dir():
        raise BadInput(f"-o {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise BadInput(f"-o {path}: there is no folder {path.parent}. Create it, or name another.")
    own = [Path(f"{home.ledger}{end}") for end in ("", "-wal", "-shm", "-journal")]
    for file in (*own, home.config, home.launcher, home.client):
        if path.resolve() == file.resolve() or (path.exists() and file.exists() and path.samefile(file)):
            raise BadInput(f"-o {path} is hookledger's own {file.name}. Name another file.")


@contextmanager
def _open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Opens stdout, or a file that appears only when it is complete. A name that ends in .gz is compressed."""
    if path is None:
        yield sys.stdout.buffer
        return
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) if path.suffix.lower() == ".gz" else nullcontext(file) as writer,
    ):
        yield cast(BinaryIO, writer)


def _write_lines(lines: Iterable[bytes], path: Path | None) -> None:
    """Writes lines to the file or to stdout. On a terminal their escape sequences have no effect."""
    with _open_output(path) as file:
        if file.isatty():
            lines = (safe(line.decode().rstrip("\r\n")).encode() + b"\n" for line in lines)
        file.writelines(lines)


def _project_paths(project: Path | None) -> tuple[str, ...]:
    """Returns the paths under which --project may be recorded, with links followed and not.

    The folder need not exist any more, or on this machine.
    """
    from hookledger.sources.home import user_home
    from hookledger.sources.project import find_root

    if project is None:
        return ()
    folder = os.path.abspath(project.expanduser())
    root = find_root(folder, user_home(os.environ)) if os.path.isdir(folder) else folder
    return root, os.path.realpath(root)


def _read_after(store: Store, after: str, session: str) -> tuple[str | None, int]:
    """Reads --after as a ledger's id, if it names one, and a position."""
    ledger_id, position = read_position(store, after) if after else (None, 0)
    if position and not (ledger_id or session) and len(store.ledger_ids()) > 1:
        raise BadInput(f"Each ledger here has its own positions. Give --after LEDGER:{position}.")
    return ledger_id, position


def _export_lines(
    store: Store, chosen: audit.Selection, kind: Format, advance: Callable[[int], None]
) -> Iterator[bytes]:
    """Yields the selected events as lines in one of the line formats."""
    if kind == "bundle" and chosen.stream:
        for line in bundle_lines(store, chosen.stream):
            advance(1)
            yield line
    elif kind == "vercel":
        yield from audit.json_lines(audit.injection_log(store, chosen, advance))
    elif kind == "csv":
        yield from audit.csv_lines(audit.audit_log(store, chosen, advance))
    else:
        yield from audit.json_lines(audit.audit_log(store, chosen, advance))


def _time_range(since: str, until: str) -> tuple[int | None, int | None]:
    """Reads --since and --until as Unix microseconds, with None for an open end. An empty range is BadInput."""
    start = parse_since(since) if since else None
    end = parse_since(until) if until else None
    if start is not None and end is not None and start >= end:
        raise BadInput(f"--since {since} is not before --until {until}, so no event lies between them.")
    return start, end


def _export_trace(store: Store, chosen: audit.Selection, path: Path | None, endpoint: str) -> None:
    """Writes the sessions as OTLP traces: to the collector, the file or both, and with neither to stdout."""
    from hookledger.history.transfer.otlp import export_otlp  # It needs the team extra.

    with nullcontext() if endpoint and not path else _open_output(path) as file:
        export_otlp(store, audit.chosen_streams(store, chosen), file, endpoint or None)


def _export_with_progress(store: Store, chosen: audit.Selection, kind: Format, path: Path | None, after: int) -> None:
    """Writes the lines, with a progress bar unless stderr is no terminal or the lines themselves go to one."""
    if not sys.stderr.isatty() or (path is None and sys.stdout.isatty()):
        _write_lines(_export_lines(store, chosen, kind, lambda done: None), path)
        return
    total = chosen.stream.length if chosen.stream else max(sum(one.length for one in store.streams()) - after, 1)
    with progress("Exporting", total) as advance:
        _write_lines(_export_lines(store, chosen, kind, advance), path)


def export(
    *,
    session: SessionName = "",
    project: Path | None = None,
    since: str = "",
    until: str = "",
    types: Annotated[list[str] | None, Parameter(name="--type")] = None,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    after: str = "",
    kind: Annotated[Format, Parameter(name="--format")] = "jsonl",
    output: Annotated[Path | None, Parameter(name=("--output", "-o"), allow_leading_hyphen=True)] = None,
    endpoint: str = "",
    each_reading: Annotated[bool, Parameter(name="--readings")] = False,
    schema: bool = False,
    ledger: LedgerUrl = None,
    as_json: Annotated[Json, Parameter(show=False)] = False,
) -> None:
    """Write the audit log, or a session as a bundle.

    Example: `hookledger export --since 7d --type tool.guarded --format csv -o guards.csv`

    Parameters
    ----------
    project
        Only sessions of this project, or of those below this folder.
    since
        Only events from this time on: an age such as 2h or 7d, or a date.
    until
        Only events before this time.
    types
        Only these types or families, with commas between: tool,skill.claimed
    text
        Only events in which a value has this text, in any letter case.
    after
        Only events past this position: N or LEDGER:N.
    kind
        Default: jsonl, one event a line. A bundle holds one session, the last unless you name it.
    output
        Write this file, private and only when complete. A name that ends in .gz is compressed.
    endpoint
        With --format otlp: send to the collector at this URL.
    each_reading
        Write one row for each reading of a device, in place of events. As jsonl or csv.
    schema
        Write the JSON Schema of a jsonl line, and no events.
    """
    given = {
        "project": project,
        "since": since,
        "until": until,
        "type": types,
        "text": text,
        "after": after,
        "endpoint": endpoint,
    }
    for name in _UNSUPPORTED_OPTIONS[kind]:
        if given[name]:
            raise BadInput(f"--{name} does not go with --format {kind}. Leave it out, or choose another format.")
    if each_reading and (kind not in ("jsonl", "csv") or types or text or schema):
        raise BadInput("--readings takes --format jsonl or csv, and goes with none of --type, --text and --schema.")
    home, path = find_home(), None if output is None or str(output) == "-" else output.expanduser()
    if path:
        _check_output(path, home)
    if schema:
        return _write_lines([msgspec.json.format(msgspec.json.encode(audit_schema())) + b"\n"], path)
    start, end = _time_range(since, until)
    wanted = audit.read_types(types or ())
    with open_store(home, ledger) as store:
        ledger_id, position = _read_after(store, after, session)
        named = session or kind == "bundle"
        stream = find_session(store, session or "last", scope_root(), ledger_id) if named else None
        chosen = audit.Selection(stream, _project_paths(project), start, end, wanted, text, ledger_id, position)
        if each_reading:
            lines = readings_csv(store, chosen) if kind == "csv" else audit.json_lines(readings(store, chosen))
            _write_lines(lines, path)
        elif kind == "otlp":
            _export_trace(store, chosen, path, endpoint)
        else:
            _export_with_progress(store, chosen, kind, path, position)
    if kind == "bundle" and stream and path:
        tell(f"{path} holds session {stream.session_id}. Its prompts and code are readable; known secrets are not.")
    return None

"""The bundle: one stream with its blobs, as JSON lines that can be read before they are shared.

A header comes first. Each blob stands just before the first event that cites it. The last line is the SHA-256 of all
the others, taken without their line ends, so that a checkout with CRLF leaves a bundle sound.
"""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from hookledger.events import codec, limits
from hookledger.events.base import Event
from hookledger.events.errors import BadInput, Failure
from hookledger.ledger import chain
from hookledger.ledger.store import OWN_HOST, Store, Stream

FORMAT = 1
_MARK = b'{"hookledger_bundle":'
_GZIP = b"\x1f\x8b"
_Name = Annotated[str, Meta(max_length=2 * limits.PATH)]
_YEAR_9999 = 253_370_764_800_000_000


class _Versioned(Struct, frozen=True):
    """The one field that a header of any format has."""

    hookledger_bundle: int


class Header(_Versioned, frozen=True):
    """A bundle's first line: which session it holds, and how many events."""

    origin: Annotated[str, Meta(min_length=1, max_length=limits.NAME)]  # Where the stream was first recorded.
    host: _Name
    session_id: _Name
    project: _Name
    status: _Name
    events: Annotated[int, Meta(ge=1)]


class _BundleLine(Struct, frozen=True, omit_defaults=True):
    """An event with its time, a blob with its name, or the closing checksum."""

    time: Annotated[int, Meta(ge=0, lt=_YEAR_9999)] = 0
    event: Raw = Raw()
    blob: str = ""
    content: Raw = Raw()
    sha256: str = ""


class BundleEvent(Struct, frozen=True):
    """An event as it is stored, and the blobs that it is the first to cite."""

    time: int
    body: bytes
    event: Event
    blobs: dict[str, bytes]


def _header_and_events(store: Store, stream: Stream) -> Iterator[Struct]:
    """Yields every line of a stream's bundle but the checksum. Raises Failure if an event has been altered."""
    origin = stream.origin or stream.ledger_id
    yield Header(FORMAT, origin, stream.host, stream.session_id, stream.project, stream.status, stream.length)
    seal, written, events = chain.seal(stream.salt, stream.host, stream.session_id), set(), 0
    for row in islice(store.rows(stream), stream.length):
        if not isinstance(row.body, bytes) or chain.digest(seal, events, row.time, row.body) != row.digest:
            break
        for key in codec.decode(row.body).blobs.values():
            if key not in written:
                written.add(key)
                yield _BundleLine(blob=key, content=Raw(store.blob(key)))
        yield _BundleLine(row.time, Raw(row.body))
        events += 1
    if events < stream.length:
        raise Failure(
            f"Event {events} of session {stream.session_id} is not as it was recorded. Run `hookledger verify`."
        )


def bundle_lines(store: Store, stream: Stream) -> Iterator[bytes]:
    """Yields a stream's bundle line by line, ready to be written."""
    checksum = sha256()
    for line in map(codec.encode, _header_and_events(store, stream)):
        checksum.update(line)
        yield line + b"\n"
    yield codec.encode(_BundleLine(sha256=checksum.hexdigest())) + b"\n"


def is_bundle(path: Path) -> bool:
    """Whether a file starts like a bundle. It may still be damaged."""
    with path.open("rb") as file:
        start = file.read(limits.NAME)
    return start.startswith(_GZIP) or start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(_MARK)


class _BundleRefused(Exception):
    """The file is undamaged but cannot be imported. The message follows the file's name."""


def _read_lines(path: Path) -> Iterator[bytes]:
    """Yields the lines of a plain or gzipped file that are not blank, within the limits of a bundle."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
        size = lines = 0
        while line := file.readline(limits.BUNDLE_LINE_BYTES + 1):
            size, lines = size + len(line), lines + 1
            if len(line) > limits.BUNDLE_LINE_BYTES or size > limits.BUNDLE_BYTES or lines > limits.BUNDLE_LINES:
                raise _BundleRefused(
                    f"is too large: a bundle holds up to {limits.BUNDLE_BYTES // limits.MB:,} MB in "
                    f"{limits.BUNDLE_LINES:,} lines, each of up to {limits.BUNDLE_LINE_BYTES // limits.MB} MB"
                )
            if line := line.removeprefix(codecs.BOM_UTF8).strip():
                yield line


def _parse_header(line: bytes) -> Header:
    """Decodes a bundle's first line, and refuses another kind of file or a newer format."""
    if not line.startswith(_MARK):
        raise _BundleRefused("is not a bundle. `hookledger export --format bundle` writes one")
    if (version := msgspec.json.decode(line, type=_Versioned).hookledger_bundle) > FORMAT:
        raise _BundleRefused(
            f"has bundle format {version}, and this hookledger knows format {FORMAT}. Upgrade hookledger"
        )
    header = msgspec.json.decode(line, type=Header)
    if header.host == OWN_HOST:
        raise ValueError("it holds no session")
    return header


def _parse_bundle(lines: Iterator[bytes]) -> Iterator[Header | BundleEvent]:
    """Yields the header and then each event, checking blobs and the checksum. Raises ValueError at damage."""
    first = next(lines, b"")
    header = _parse_header(first)
    yield header
    checksum, events = sha256(first), 0
    known: set[str] = set()
    new_blobs: dict[str, bytes] = {}
    for data in lines:
        line = msgspec.json.decode(data, type=_BundleLine)
        if line.sha256:
            if line.sha256 != checksum.hexdigest() or events != header.events or new_blobs or next(lines, None):
                raise ValueError("its checksum does not match")
            return
        checksum.update(data)
        if line.blob:
            new_blobs[line.blob] = bytes(line.content)
            if sha256(new_blobs[line.blob]).hexdigest() != line.blob:
                raise ValueError(f"blob {line.blob[:12]} was altered")
            if (
                sum(map(len, new_blobs.values())) > limits.BUNDLE_LINE_BYTES
                or len(new_blobs) > limits.BUNDLE_EVENT_BLOBS
            ):
                raise ValueError("it has blobs that no event cites")
            continue
        body = bytes(line.event)
        event = codec.decode(body)
        known.update(new_blobs)
        if not new_blobs.keys() <= set(event.blobs.values()) <= known:
            raise ValueError(f"event {events} does not come with its blobs")
        yield BundleEvent(line.time, body, event, new_blobs)
        new_blobs, events = {}, events + 1
    raise ValueError("its end is missing")


def _read_bundle(path: Path) -> Iterator[Header | BundleEvent]:
    """Yields a bundle file's header and events, and turns any fault into a BadInput that names the file."""
    try:
        yield from _parse_bundle(_read_lines(path))
    except _BundleRefused as refusal:
        raise BadInput(f"{path} {refusal}. Nothing was imported.") from None
    except (ValueError, RecursionError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadInput(f"{path} is damaged: {error}. Nothing was imported. Export or copy it again.") from None


def check_bundle(path: Path) -> Header:
    """Reads a whole bundle and returns its header. Raises BadInput unless it is sound."""
    (header,) = (item for item in _read_bundle(path) if isinstance(item, Header))
    return header


def bundle_entries(path: Path) -> Iterator[BundleEvent]:
    """Yields a bundle's events. The checksum is checked only at the end, so call check_bundle first."""
    return (item for item in _read_bundle(path) if isinstance(item, BundleEvent))

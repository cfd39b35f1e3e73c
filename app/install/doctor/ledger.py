"""Checks of the home, the spool and the ledger. They change nothing, and do not drain the spool."""

import os
import shlex
import shutil
import sqlite3
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from itertools import chain, islice

from hookledger.events import codec, limits
from hookledger.events.base import Record
from hookledger.events.calls import Call, HookRejected
from hookledger.events.decisions import MatchAbandoned
from hookledger.events.errors import Failure
from hookledger.history.unfinished import interrupted
from hookledger.install.doctor.findings import Diagnosis, format_time
from hookledger.install.doctor.host_settings import HostSettings
from hookledger.ledger.retention import is_unswept
from hookledger.ledger.schema import NewerFormat
from hookledger.ledger.spool import Spool
from hookledger.ledger.sqlite import Ledger, is_busy, is_corrupt, now
from hookledger.ledger.store import Stream, records
from hookledger.sources.home import Home
from hookledger.sources.project import is_inside

_SPOOLED = "Until then calls wait in the spool, and only guards run."


def check_home(home: Home, *, needs_install: bool) -> Iterator[Diagnosis]:
    """Checks that the home exists, is private and writable, and has disk space.

    Also names ledgers set aside as corrupt. Without `needs_install`, it is enough that the hook can make the home.
    """
    if not (needs_install or os.path.lexists(home.folder)):
        above = next(folder for folder in home.folder.parents if folder.exists())
        if above.is_dir() and os.access(above, os.W_OK):
            yield Diagnosis("home", "ok", f"{home.folder} will be made at the first call")
        else:
            yield Diagnosis(
                "home", "fail", f"{home.folder} cannot be made", f"Make {above} a folder that you can write."
            )
        return
    if not home.folder.is_dir():
        yield Diagnosis("home", "fail", f"{home.folder} does not exist", "Run `hookledger install`.")
        return
    mode, free = stat.S_IMODE(home.folder.stat().st_mode), shutil.disk_usage(home.folder).free
    chmod = f"Run `chmod 700 {shlex.quote(str(home.folder))}`."
    if not (mode & stat.S_IWUSR and os.access(home.folder, os.W_OK)):
        fix = "Check who owns it, and how its disk is mounted." if mode & stat.S_IWUSR else chmod
        yield Diagnosis("home", "fail", f"{home.folder} is read-only", f"{fix} {_SPOOLED}")
    elif free < limits.FREE_DISK_BYTES:
        space = f"{free // limits.MB} MB free"
        if free > limits.MB:
            yield Diagnosis("home", "warn", f"the disk of {home.folder} is nearly full: {space}", "Free some space.")
        else:
            yield Diagnosis("home", "fail", f"the disk of {home.folder} is full: {space}", "Free some space.")
    elif mode & 0o077:
        yield Diagnosis("home", "warn", f"{home.folder} is open to other users (mode {mode:04o})", chmod)
    else:
        yield Diagnosis("home", "ok", str(home.folder))
    if aside := sorted(home.folder.glob("corrupt-*.db")):
        detail = f"a corrupt ledger was set aside, and a new one begun: {', '.join(map(str, aside))}"
        yield Diagnosis(
            "set aside", "warn", detail, "sqlite3's `.recover` may salvage it. Then move it out of the home."
        )


def check_spool(home: Home) -> Iterator[Diagnosis]:
    """Reports calls that wait in the spool for the ledger, and spooled calls that were damaged."""
    if waiting := Spool(home.spools).waiting():
        fix = "Once the ledger can be written, the next call or `hookledger sessions` moves them into it."
        yield Diagnosis("spool", "warn", f"calls waiting for the ledger in {waiting[0].parent}: {len(waiting):,}", fix)
    else:
        yield Diagnosis("spool", "ok", "empty")
    if damaged := [path for folder in home.spools for path in folder.glob("*.damaged")]:
        detail = f"calls that were lost, as after a power cut: {len(damaged):,}"
        yield Diagnosis("spool", "warn", detail, f"Delete the *.damaged files in {damaged[0].parent}.")


def _last_arrivals(ledger: Ledger, streams: Sequence[Stream]) -> dict[str, int]:
    """Returns when each hook event last arrived, by the host's name for it in lower case.

    Of a long session, only the start and the end are read.
    """
    last: dict[str, int] = {}
    left = limits.ARRIVAL_EVENTS
    for stream in streams:
        if left <= 0:
            break
        tail = min(stream.length, limits.ARRIVAL_TAIL)
        left -= tail
        for record in chain(islice(records(ledger, stream), 1), records(ledger, stream, stream.length - tail)):
            if isinstance(record.event, Call):
                last[record.event.hook.lower()] = max(record.time, last.get(record.event.hook.lower(), 0))
    return last


def _check_arrivals(ledger: Ledger, root: str, wirings: Sequence[HostSettings]) -> Iterator[Diagnosis]:
    """Shows when each wired event last arrived in this project, and warns of a host from which none has."""
    is_here = cache(lambda project: os.path.isabs(project) and is_inside(project, root))
    recent = [s for s in ledger.streams(limit=limits.ARRIVAL_SESSIONS) if not s.origin and is_here(s.project)]
    for wired in (wired for wired in wirings if wired.events):
        host, name = wired.host, f"{wired.host.name} arrivals"
        if not (last := _last_arrivals(ledger, [stream for stream in recent if stream.host == host.name])):
            fix = host.wiring.next_step or f"Start a new {host.title} session."
            yield Diagnosis(name, "warn", f"no event has arrived from {host.title} in this project yet", fix)
            continue
        width = max(map(len, wired.events))
        times = {
            event: format_time(at / 1e6) if (at := last.get(event.lower())) else "not seen" for event in wired.events
        }
        yield Diagnosis(name, "ok", "\n".join(f"{event:{width}}  {time}" for event, time in times.items()))


def _latest_events(ledger: Ledger) -> list[Record]:
    """The last events that were recorded on this machine, and not imported."""
    is_local = cache(lambda number: (stream := ledger.stream(ledger.id, number)) and not stream.origin)
    rows = ledger.scan(ledger.id, ledger.head().position - limits.ARRIVAL_TAIL)
    return [Record(r.position, r.index, r.time, codec.decode(r.body)) for r in rows if r.body and is_local(r.stream)]


def _check_rejected_and_slow(latest: Sequence[Record]) -> Iterator[Diagnosis]:
    """Warns of recent calls that were rejected, and of patterns that were abandoned as too slow."""
    since = now() - limits.FAULT_DAYS * 86_400_000_000
    events = [record.event for record in latest if record.time > since]
    if reasons := Counter(event.reason for event in events if isinstance(event, HookRejected)):
        detail = "calls were rejected as " + ", ".join(f"{reason} ({times:,})" for reason, times in reasons.items())
        yield Diagnosis("input", "warn", detail, "See them with `hookledger export --type hook.rejected`.")
    slow = Counter(event.pattern or "the shell parse" for event in events if isinstance(event, MatchAbandoned))
    if slow:
        lines = (
            f"abandoned as too slow ({times:,}): {what}" for what, times in slow.most_common(limits.LISTED_FINDINGS)
        )
        fix = "Rewrite such a pattern without lookaround and backreferences, which makes its search linear."
        yield Diagnosis("matching", "warn", "\n".join(lines), fix)


def _check_clock(latest: Sequence[Record]) -> Iterator[Diagnosis]:
    """Warns if the system's clock has gone back.

    A spooled call is appended long after its time, so it does not count.
    """
    times = [record.time for record in latest if isinstance(record.event, Call) and not record.event.spooled]
    for earlier, later in zip(times, [*times[1:], now()], strict=False):
        if earlier - later > limits.CLOCK_MICROSECONDS:
            fix = (
                "Check the system's time. Events keep their order, but `--since` and `--older-than` go by their times."
            )
            yield Diagnosis(
                "clock",
                "warn",
                f"the clock went back from {format_time(earlier / 1e6)} to {format_time(later / 1e6)}",
                fix,
            )
            return


def _check_file(ledger: Ledger, size: int) -> Diagnosis:
    """Checks that the ledger's file is sound, writable and not too large."""
    if not size:
        return Diagnosis("ledger", "ok", "none yet; the first call makes it")
    if size <= limits.QUICK_CHECK_BYTES and (found := ledger.db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        fix = "`hookledger verify` finds the first damaged event. Move the file away to begin a new ledger."
        return Diagnosis("ledger", "fail", f"{ledger.path} is corrupt: {' '.join(found.split())}", fix)
    if not (ledger.path.stat().st_mode & stat.S_IWUSR and os.access(ledger.path, os.W_OK)):
        fix = f"Run `chmod 600 {shlex.quote(str(ledger.path))}*`. {_SPOOLED}"
        return Diagnosis("ledger", "fail", f"{ledger.path} is read-only", fix)
    with ledger.transaction():
        detail = f"{ledger.head().position:,} events, {size / limits.MB:,.1f} MB in {ledger.path}"
    if size > limits.LARGE_LEDGER_BYTES:
        return Diagnosis("ledger", "warn", f"{detail}, which is large", "Run `hookledger prune --older-than 90d`.")
    return Diagnosis("ledger", "ok", detail)


def _diagnose_sqlite_error(home: Home, error: sqlite3.Error) -> Diagnosis:
    """Explains an SQLite error as a ledger that is locked, corrupt or otherwise unusable."""
    if is_busy(error):
        state, fix = "is locked", f"End the program that has a transaction open on it. {_SPOOLED}"
    elif is_corrupt(error):
        state, fix = "is corrupt", "The next hook call that meets the damage sets it aside and begins a new one."
    else:
        state, fix = "cannot be used", f"Check its permissions and the disk's free space. {_SPOOLED}"
    return Diagnosis("ledger", "fail", f"{home.ledger} {state} ({error})", fix)


def check_ledger(home: Home, root: str, wirings: Sequence[HostSettings]) -> Iterator[Diagnosis]:
    """Runs the checks that read the ledger. One that cannot be opened is itself a failure."""
    try:
        with closing(Ledger(home.ledger, create=False, timeout=2 * limits.LOCK_SECONDS)) as ledger:
            yield from _check_arrivals(ledger, root, wirings)
            yield from _check_rejected_and_slow(latest := _latest_events(ledger))
            yield from _check_clock(latest)
            if is_unswept(ledger) or interrupted(home) is not None:
                detail = "forgetting was not finished, so files in the home may still hold what was forgotten"
                yield Diagnosis("forgetting", "warn", detail, "Run `hookledger prune --older-than 100y`.")
            yield _check_file(ledger, home.ledger_bytes())
    except sqlite3.Error as error:
        yield _diagnose_sqlite_error(home, error)
    except Failure as error:
        fix = "Upgrade hookledger." if isinstance(error, NewerFormat) else "Move the file away."
        yield Diagnosis("ledger", "fail", str(error), f"{fix} {_SPOOLED}")

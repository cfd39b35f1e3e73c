"""The SQLite file: its tables, its format version, and how it is opened."""

import os
import sqlite3
import stat
import uuid
from contextlib import suppress
from pathlib import Path

from hookledger.events.errors import Failure
from hookledger.ledger.chain import GENESIS

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"HkLg")

_TABLES = (
    """CREATE TABLE ledger (
        id TEXT NOT NULL,
        checkpoint_position INTEGER NOT NULL,
        checkpoint_chain BLOB NOT NULL)""",
    # `heads` abbreviates chain hashes from before the checkpoint. `unswept` is set until a removal is off the disk.
    "CREATE TABLE retention (heads BLOB NOT NULL, unswept INTEGER NOT NULL)",
    # The columns from `project` on summarise the stream's events, so that listing sessions reads none of them.
    """CREATE TABLE streams (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        host TEXT NOT NULL,
        session_id TEXT NOT NULL,
        salt BLOB NOT NULL,
        origin TEXT NOT NULL,
        project TEXT NOT NULL,
        status TEXT NOT NULL,
        calls INTEGER NOT NULL,
        length INTEGER NOT NULL,
        started INTEGER NOT NULL,
        updated INTEGER NOT NULL,
        last_position INTEGER NOT NULL,
        UNIQUE (session_id, host, origin))""",
    """CREATE TABLE events (
        position INTEGER PRIMARY KEY,
        stream INTEGER NOT NULL,
        idx INTEGER NOT NULL,
        time INTEGER NOT NULL,
        body BLOB,
        digest BLOB NOT NULL,
        chain BLOB NOT NULL,
        UNIQUE (stream, idx))""",
    "CREATE TABLE blobs (hash BLOB PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE blob_refs (hash BLOB, stream INTEGER, PRIMARY KEY (hash, stream)) WITHOUT ROWID",
    # How a device monitor reaches the sessions of its project. Each row repeats an event of the device's stream.
    """CREATE TABLE signals (
        project TEXT, stream INTEGER, moment TEXT, time INTEGER NOT NULL, body BLOB NOT NULL,
        PRIMARY KEY (project, stream, moment)) WITHOUT ROWID""",
)


class NewerFormat(Failure):
    """The ledger was written by a later release."""


def connect(path: Path, *, create: bool, timeout: float, durable: bool = False) -> sqlite3.Connection:
    """Opens a ledger. Without `create`, one that does not exist yet reads as empty and no file is made."""
    if create:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():  # Closing any descriptor of a file drops this process's locks on it.
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))  # SQLite gives its other files this one's mode.
    _make_companions_writable(path)
    name = str(path) if create or (path.exists() and path.stat().st_size) else ":memory:"
    db = sqlite3.connect(name, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        if _read_format(db, path) == 0:
            _create_tables(db, path)
        db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        db.execute("PRAGMA secure_delete = ON")
        db.execute(f"PRAGMA journal_size_limit = {4 << 20}")
    except BaseException:
        db.close()
        raise
    return db


def _make_companions_writable(path: Path) -> None:
    """Makes SQLite's side files writable if the ledger is. Those made while it was read-only would keep it so."""
    for companion in (f"{path}-wal", f"{path}-shm"):
        with suppress(OSError):
            if path.stat().st_mode & stat.S_IWUSR and not os.stat(companion).st_mode & stat.S_IWUSR:
                os.chmod(companion, 0o600)


def _read_format(db: sqlite3.Connection, path: Path) -> int:
    """Returns the file's format version, 0 if it is new. Raises Failure for a newer format or a foreign database."""
    version, application, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if version > FORMAT:
        raise NewerFormat(
            f"{path} has ledger format {version}, and this hookledger knows format {FORMAT}. "
            "It was left as it is. Upgrade hookledger."
        )
    if tables and application != APPLICATION_ID:
        raise Failure(f"{path} is another program's database. Move it away, or set HOOKLEDGER_HOME to another folder.")
    return int(version)


def _create_tables(db: sqlite3.Connection, path: Path) -> None:
    """Sets up an empty file as a ledger with a new id."""
    db.execute("PRAGMA page_size = 2048")  # Each call writes three pages, and a dozen start nearly empty.
    db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    if _read_format(db, path) == 0:  # Another process may have got here first.
        for table in _TABLES:
            db.execute(table)
        db.execute("INSERT INTO ledger VALUES (?, 0, ?)", (uuid.uuid4().hex, GENESIS))
        db.execute("INSERT INTO retention VALUES (x'', 0)")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("COMMIT")

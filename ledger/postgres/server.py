"""Connecting to a team's server, keeping its schema current, and wording its errors without the password."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hookledger.events import limits
from hookledger.events.errors import BadInput, Failure

FORMAT = 1  # Each format has a file here that leads to it from the one before.
Connection = psycopg.Connection[tuple[Any, ...]]

_LOCK_SCHEMA = "SELECT pg_advisory_xact_lock(hashtextextended('hookledger', 0))"
_DEFAULTS: dict[str, Any] = {
    "application_name": "hookledger",
    "connect_timeout": limits.SYNC_CONNECT_SECONDS,
    "keepalives_idle": limits.SYNC_STALL_SECONDS // 2,
    "keepalives_interval": limits.SYNC_STALL_SECONDS // 6,
    "keepalives_count": 3,
    "tcp_user_timeout": limits.SYNC_STALL_SECONDS * 1000,
}


def _unknown_option(url: str, error: Exception) -> str:
    """Returns the name of the option that the driver refused, unless it might be part of a password."""
    found = re.search(r'invalid (?:URI query parameter:|connection option) "(\w{1,40})"', str(error))
    return found[1] if found and re.search(rf"[?&]{found[1]}=[^@]*$", url) else ""


class Address:
    """A server's URL. `name` is the part that can be shown."""

    def __init__(self, url: str) -> None:
        try:
            given = {key: str(value) for key, value in conninfo_to_dict(url.strip()).items()}
        except (psycopg.Error, UnicodeError) as error:  # Its message could quote the password.
            if option := _unknown_option(url, error):
                raise BadInput(
                    f"The URL has the option `{option}`, which PostgreSQL's client does not know. Take it out. "
                    "hookledger needs no option to work through a connection pooler."
                ) from None
            given = {}
        host, port, database = (given.get(key, "") for key in ("host", "port", "dbname"))
        # An unescaped @ or / in a password puts the rest of it into these parts.
        if not given or "@" in host + database or port.strip("0123456789,"):
            raise BadInput(
                "That is not a PostgreSQL URL. Write postgresql://USER@HOST:PORT/DATABASE. The password can go in "
                "~/.pgpass or $PGPASSWORD; in the URL, write its @ as %40, / as %2F, % as %25 and a space as %20."
            )
        self.name = host or "localhost"
        if port:
            self.name += f":{port}"
        if database:
            self.name += f"/{database}"
        self._given = given

    def _explain(self, error: psycopg.Error) -> str:
        """Words a driver's error as a cause and a cure, without the password."""
        cause = (error.diag.message_primary or str(error) or type(error).__name__).splitlines()[0].rstrip(".")
        if password := self._given.get("password"):
            cause = cause.replace(password, "[REDACTED:password]")
        if isinstance(error, errors.InsufficientPrivilege):
            cure = "Syncing needs the role hookledger_sender, and reading needs hookledger_reader."
        elif isinstance(error, errors.ReadOnlySqlTransaction):
            cure = "The server is read-only, as a replica is. Sync to the primary."
        elif isinstance(error, errors.DiskFull):
            cure = "Free some space on the server, and try again."
        elif isinstance(error, psycopg.OperationalError):
            cure = "Check the URL, the password and that the server is up, and try again."
        elif isinstance(error, psycopg.IntegrityError | psycopg.DataError | errors.RaiseException):
            cure = "Run `hookledger verify` here, and with --ledger."
        else:
            cure = "The server's log may say more."
        return f"PostgreSQL at {self.name}: {cause}. {cure}"

    def _open(self) -> Connection:
        conninfo = make_conninfo(**{**_DEFAULTS, **self._given, "client_encoding": "UTF8"})
        try:
            # Without prepared statements it works through any connection pooler.
            return psycopg.connect(conninfo, autocommit=True, prepare_threshold=None)
        except UnicodeError:  # Python's resolver says so for an empty or overlong part of a name.
            raise psycopg.OperationalError("that is not a host name") from None

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """Opens a connection for the length of the block. Whatever goes wrong on it becomes a Failure."""
        try:
            with closing(self._open()) as db:
                yield db
        except psycopg.Error as error:
            raise Failure(self._explain(error)) from None


def format_of(db: Connection) -> int:
    """Returns the format of the server's schema, or 0 if it has none. Raises Failure for a newer one."""
    # Not to_regclass, whose cache can miss what another sender created while this one waited for the lock.
    if not db.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'hookledger' AND tablename = 'formats'").fetchone():
        return 0
    found: int = db.execute("SELECT coalesce(max(format), 0) FROM hookledger.formats").fetchall()[0][0]
    if found > FORMAT:
        raise Failure(f"The server has format {found}, and this hookledger knows format {FORMAT}. Upgrade hookledger.")
    return found


def migrate(db: Connection) -> None:
    """Creates the schema, or brings it up to date."""
    _reach_format(db)
    # This needs no new format, which would lock out older senders. Only the schema's owner can add it.
    query = """SELECT 1 FROM pg_proc WHERE oid = 'hookledger.whole'::regproc AND pg_has_role(proowner, 'USAGE')
               AND to_regproc('hookledger.join_rule_parts') IS NULL"""
    if db.execute(query).fetchone():
        with db.transaction():
            db.execute(_LOCK_SCHEMA)
            db.execute(files(__package__).joinpath("rule_parts.sql").read_bytes())


def _reach_format(db: Connection) -> None:
    """Runs the migrations from the format that the server has to the one of this release."""
    if format_of(db) == FORMAT:
        return
    if (encoding := db.info.parameter_status("server_encoding")) != "UTF8":
        raise Failure(f"The database's encoding is {encoding}. Make one with `createdb -E UTF8 -T template0`.")
    try:
        with db.transaction():
            db.execute(_LOCK_SCHEMA)
            for number in range(format_of(db) + 1, FORMAT + 1):
                db.execute(files(__package__).joinpath(f"{number:03d}.sql").read_bytes())
                db.execute("INSERT INTO hookledger.formats VALUES (%s)", (number,))
    except errors.InsufficientPrivilege:
        raise Failure(
            "The server's schema has to be created or brought up to date, and this role may not do that. "
            "Have the database's owner run `hookledger sync URL` once."
        ) from None

"""The queries that a command or an MCP tool sends to a database, and whether one drops or empties a table."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hookledger.engine.shell.arguments import Invocation
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.programs import DATABASE_CLIENTS, name_set
from hookledger.events.lazy_patterns import lazy_pattern

# Programs that take a query among other things. Any other counts if its name or a subcommand speaks of a database.
_OTHER_CLIENTS = name_set(
    "pgcli mycli litecli mongo valkey-cli keydb-cli cqlsh clickhouse clickhouse-client cockroach bq snow trino presto "
    "beeline hive influx cypher-shell wrangler turso pscale supabase aws gcloud rails manage.py django-admin artisan"
)
_ON_A_FILE = name_set("sqlite3 duckdb")
_ONE_COMMAND = name_set("redis-cli valkey-cli keydb-cli")  # Their operands are the words of one command.
_OF_A_DATABASE = lazy_pattern(r"sql(?!-?(?:fluff|fmt|format|lint|glot)|c$)|(?:^|[^a-z])(?:db|pg|postgres)(?![a-z])")
_ONLY_TEXT = name_set("echo printf cat tee grep egrep rg ag sed awk git gh find pytest")
_QUERY_TOOL = lazy_pattern(r"sql|query|exec|statement|migration|transaction|postgres|database|db(?![a-z])|redis|mongo")
_QUERY_FIELD = lazy_pattern(r"sql|quer(?:y|ies)|statement|^(?:stmt|command|script|ddl|q)$", re.I)
_WIPING_TOOL = lazy_pattern(
    r"(?:drop|truncate|delete|reset)[_-]?(?:table|collection|database|schema)s?$|flush_?(?:all|db)$"
)

# A comment, text in quotes, or a function's body. One that is not closed runs to the end, so nothing is read twice.
_NOT_CODE = lazy_pattern(
    r"""(--\s[^\n]*|/\*.*?(?:\*/|\Z))|'[^']*'?|"[^"]*"?|`[^`]*`?"""
    r"|\b(?i:as)\s+(\$\w{0,32}\$).*?(?:\2|\Z)",
    re.S,
)
_STATEMENT_END = lazy_pattern(r";|^(?:[\\.][a-z].*|go)$", re.I | re.M)  # Or a line that is for the client itself.
_WIPING_STATEMENT = lazy_pattern(
    r"(?:do \$\w*\$ )?(?:begin )?(?:drop (?:table|database|schema|keyspace|owned) \S.*"
    r"|truncate (?:table .+|(?:only )?[^ ,(]+(?: ?, ?[^ ,]+)*(?: (?:restart|continue|identity|cascade|restrict))*)"
    r"|delete from (?:only )?\S+(?: (?:as )?\w+)?(?: where (?:true|1|1 ?= ?1))?(?: returning .*)?"
    r"|alter table .* drop column .*"
    r"|flush(?:all|db)(?: a?sync)?)",
    re.I,
)
_TEMPORARY_TABLE = lazy_pattern(r"create temp(?:orary)? table (?:if not exists )?(\w+)")
_ONE_TABLE = lazy_pattern(r"(?:drop table(?: if exists)?|truncate(?: table)?|delete from) (\w+)")
# The same in the shells of MongoDB, Django and Rails, and through libraries.
_WIPING_CALL = lazy_pattern(
    r"\.(?:drop|dropDatabase|(?i:flushall|flushdb))\(\)|\.drop_all\(|\.(?:deleteMany|remove)\( ?(?:\{ ?\})? ?\)"
    r"|\.objects\.all\(\)\.delete\(\)|\b[A-Z]\w{0,64}\.(?:delete_all|destroy_all)\b"
)
WIPING_WORDS = "(?i)drop|truncate|delete|flush|remove|destroy|reset"  # One is in each such query or tool's name.


def wiping_statement(query: str) -> str:
    """Finds a statement that drops or empties a table, or returns "". Comments and strings are not statements."""
    code = _NOT_CODE.sub(lambda found: " " if found[1] else "…", query)
    statements = [" ".join(part.split()) for part in _STATEMENT_END.split(code) if part.strip()]
    lowered = [statement.lower() for statement in statements]
    if lowered[:1] == ["begin"] and lowered[-1] == "rollback" and "commit" not in lowered:
        return ""  # A rehearsal.
    temporary = {found[1] for statement in lowered if (found := _TEMPORARY_TABLE.match(statement))}
    for statement in statements:
        if (emptied := _ONE_TABLE.fullmatch(statement.lower())) and emptied[1] in temporary:
            continue
        if _WIPING_STATEMENT.fullmatch(statement) or _WIPING_CALL.search(statement):
            return statement
    return ""


def _is_client(invocation: Invocation) -> bool:
    if invocation.program in DATABASE_CLIENTS or invocation.program in _OTHER_CLIENTS:
        return True
    names = [invocation.program, *(operand.word.value for operand in invocation.operands[:2])]
    return invocation.program not in _ONLY_TEXT and any(
        _OF_A_DATABASE.search(name) for name in names if " " not in name and "test" not in name
    )


def command_queries(command: SimpleCommand, invocations: Sequence[Invocation]) -> Iterator[str]:
    """Yields each text that a command may send to a database that outlasts it."""
    yield from command.queries
    if not invocations or not _is_client(client := invocations[-1]):
        return
    if client.program in _ONE_COMMAND:
        yield command.stdin
        yield " ".join(one.word.value for one in client.operands if not one.after or one.word.value.isalpha())
    elif not (client.program in _ON_A_FILE and client.subcommand.startswith((":memory:", "/tmp/"))):
        yield command.stdin
        yield from (operand.word.value for operand in client.operands)
        yield from (use.value.value for uses in client.options.values() for use in uses if use.value)


def is_query_tool(name: str) -> bool:
    """Tells whether an MCP tool's whole name says that it runs queries, and does not just search or explain."""
    name = name.lower()
    return bool(_QUERY_TOOL.search(name)) and not re.search("search|docs|explain|validate", name.rpartition("__")[2])


def is_wiping_tool(name: str) -> bool:
    """Tells whether an MCP tool's name says that it drops or empties a table."""
    return bool(_WIPING_TOOL.search(name.lower()))


def input_queries(tool: str, fields: dict[str, Any]) -> Iterator[str]:
    """Yields the texts of a tool's input, at any depth, under `sql` or, for a tool of queries, a name like `query`."""
    runs_queries = is_query_tool(tool)
    waiting = list(fields.items())
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(name, item) for item in value]
        elif isinstance(value, str) and (_QUERY_FIELD.search(name) if runs_queries else name == "sql"):
            yield value

"""Has a team's server say which streams may hold some words, so that only those are fetched and read.

It needs no function or table of its own, and writes nothing. The indexes of `search.sql` make it quick.
"""

import re
from collections.abc import Sequence

from hookledger.ledger.postgres.store import TeamStore
from hookledger.ledger.store import Stream

# Takes accents off as `fold` in history/search/words.py does. `search.sql` must index this very expression.
_UNACCENTED = r"""(CASE WHEN octet_length({0}) = length({0}) THEN {0}
    ELSE normalize(regexp_replace(normalize({0}, NFKD), '[\u0300-\u036f]', '', 'g'), NFC) END)"""
STREAMS_MATCHING = f"""
    SELECT ledger, stream FROM hookledger.entries WHERE {_UNACCENTED.format("body")} ~ %(pattern)s
    UNION
    SELECT ledger, stream FROM (SELECT ledger, stream, unnest(blobs) AS hash FROM hookledger.tallies) cited
    JOIN hookledger.blobs USING (ledger, hash) WHERE {_UNACCENTED.format("content")} ~ %(pattern)s"""
_RUNS_ASKED = 3  # Each costs a query, and the longest few leave little for others to rule out.
_RUN_LENGTH = 32  # A longer pattern is no more telling, and is too complex for the index.
_OTHER_FORMS = {"\u03c3": "\u03c2", "\u00df": "\u1e9e"}  # Of sigma and sharp s, which `upper` does not give.


def _pattern(run: str) -> str:
    """Writes a pattern for a run of letters in any case. The server's own idea of case depends on its locale."""
    pattern = "".join(f"[{one}{one.upper()}{_OTHER_FORMS.get(one, '')}]" for one in run[:_RUN_LENGTH])
    if run.isascii() and len(run) <= _RUN_LENGTH:
        # So that "request" is not in every "tool.requested". An escape such as \n keeps us from doing so at the start.
        pattern += "[^a-zA-Z0-9]"
    return pattern


def streams_with(store: TeamStore, folded_words: Sequence[str], streams: Sequence[Stream]) -> list[Stream]:
    """Keeps the streams that may hold all the words, which are in lower case and have no accents."""
    runs = {run for word in folded_words for run in re.findall(r"[^\W_]+", word)}
    for run in sorted(runs, key=len, reverse=True)[:_RUNS_ASKED]:
        found = set(store.db.execute(STREAMS_MATCHING, {"pattern": _pattern(run)}))
        streams = [stream for stream in streams if (store.number(stream.ledger_id), stream.number) in found]
    return list(streams)


def senders_of(store: TeamStore) -> dict[str, tuple[str, str]]:
    """Returns the login and the machine that last sent each ledger, by its id."""
    rows = store.db.execute("SELECT ledger_id, role, machine FROM hookledger.machines")
    return {ledger_id: (role, machine) for ledger_id, role, machine in rows}

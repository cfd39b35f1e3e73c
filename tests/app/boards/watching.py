"""Monitors a board until something has been seen, and reads back what the ledger holds."""

from contextlib import closing

import trio

from hookledger.boards.monitor import monitor
from hookledger.ledger.sqlite import Ledger
from hookledger.ledger.store import records


async def watch(context, port, until):
    stop = trio.Event()

    async def check(progress):
        if until(progress.totals):
            stop.set()

    return await monitor(context, port, seconds=20, on_progress=check, stop=stop)


def stored(context):
    with closing(Ledger(context.home.ledger, create=False)) as ledger:
        streams = [stream for stream in ledger.streams() if stream.host == "device"]
        return [record.event for stream in streams for record in records(ledger, stream, restore=None)]


def story(context):
    return [event.type.removeprefix("device.") for event in stored(context)]

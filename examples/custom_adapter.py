"""An asyncio agent of your own: it asks hookledger before each command, and follows the ledger while it works.

    python examples/custom_adapter.py 'echo hello' 'git push --force'

Its session is recorded under the host name `runner`. docs/own-agent.md describes the payload.
"""

import asyncio
import subprocess
import sys
import uuid

import hookledger
from hookledger import aio
from hookledger.events import SessionEnded

SESSION = str(uuid.uuid4())


async def call(event: str, **fields: object) -> dict[str, str]:
    payload = {"host": "runner", "session_id": SESSION, "event": event, **fields}
    reply = await asyncio.to_thread(hookledger.handle_call, "generic", payload) or {}
    if "error" in reply:
        raise ValueError(reply["error"])
    if "context" in reply:
        print(reply["context"], flush=True)  # A real agent adds this to its model's context.
    return reply


async def run(command: str) -> None:
    tool = {"name": "shell", "id": uuid.uuid4().hex, "command": command}
    reply = await call("tool.requested", tool=tool)
    if "verdict" in reply:  # It is "deny" or "ask", and there is nobody here to ask.
        print(f"Not run: {reply['reason']}", flush=True)
        return
    process = await asyncio.create_subprocess_shell(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = (await process.communicate())[0].decode(errors="replace")
    print(output, end="", flush=True)
    await call("tool.completed", tool=tool, output=output, exit_code=process.returncode)
    await asyncio.to_thread(hookledger.emit, "output.measured", {"characters": len(output)}, session=SESSION)


async def follow(after: int) -> None:
    """Logs this session's events as the ledger stores them, until it ends."""
    async for entry in aio.follow(after):
        if entry.session_id == SESSION:
            print(f"ledger {entry.position}: {entry.event.type}", flush=True)
            if isinstance(entry.event, SessionEnded):
                return


async def main(commands: list[str]) -> None:
    await call("session.started")
    position = hookledger.emit("runner.ready", session=SESSION)  # None if recording is switched off.
    async with asyncio.TaskGroup() as tasks:
        if position is not None:
            tasks.create_task(follow(position))
        for command in commands:
            await run(command)
        if reason := (await call("turn.stopped", output="Done.")).get("reason"):
            print(f"Sent back: {reason}", flush=True)  # A real agent gives its model another turn with this.
        await call("session.ended")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))

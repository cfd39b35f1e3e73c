"""The next step on each way to start, from what this machine, the project and the ledger show."""

import shlex
import shutil
from pathlib import Path

import msgspec
import trio
import yaml
from msgspec import Struct

from hookledger.boards.device_context import DeviceContext
from hookledger.boards.inventory import Device, list_devices
from hookledger.boards.journal import open_journal
from hookledger.devices import firmware, flashing, ports
from hookledger.events.errors import BadInput


class _GuideStep(Struct):
    do: str
    done: tuple[str, ...] = ()


class _GuidePath(Struct):
    summary: str
    steps: list[_GuideStep]
    recommended_if: str = ""


class _Guide(Struct):
    note: str
    paths: dict[str, _GuidePath]


class Way(Struct, frozen=True):
    path: str
    summary: str
    next: str


class Onboarding(Struct, frozen=True, kw_only=True):
    """`path` is the one that was asked for, or else the recommended one, and `next` is its next step."""

    ok: bool = True
    path: str
    next: str
    recommend: str
    paths: list[Way]
    detected: dict[str, bool]
    note: str


async def onboard(context: DeviceContext, path: str | None = None) -> Onboarding:
    """Opens no port and runs no program. The board is the one last recorded, or else the first on USB."""
    guide = await trio.to_thread.run_sync(_guide)
    if path is not None and path not in guide.paths:
        raise BadInput(f"{path!r} is not a path. Choose one of {', '.join(guide.paths)}.")
    board = next((each for each in await list_devices(context) if each.attached and (each.usb_id or each.events)), None)
    detected = await trio.to_thread.run_sync(_detect, context, guide, board, await _history(context, board))

    ways = {}
    for name, route in guide.paths.items():
        step = next(step for step in route.steps if not any(map(detected.get, step.done)))
        ways[name] = Way(name, route.summary, step.do.format(port=shlex.quote(board.port) if board else "PORT"))
    recommend = next(name for name, route in guide.paths.items() if detected.get(route.recommended_if, True))
    return Onboarding(
        path=path or recommend,
        next=ways[path or recommend].next,
        recommend=recommend,
        paths=[ways[path]] if path else list(ways.values()),
        detected=detected,
        note=guide.note,
    )


def _guide() -> _Guide:
    return msgspec.convert(yaml.safe_load(Path(__file__).with_name("onboarding.yaml").read_bytes()), _Guide)


async def _history(context: DeviceContext, board: Device | None) -> set[str]:
    if not board:
        return set()
    async with open_journal(context, ports.DevicePort(board.port), writing=False) as journal:
        return await trio.to_thread.run_sync(journal.milestones)


def _detect(context: DeviceContext, guide: _Guide, board: Device | None, history: set[str]) -> dict[str, bool]:
    detected = {
        "board": board is not None,
        "access": bool(board and board.accessible),
        "monitored": bool(board and board.events),
        "build": firmware.find_flash_args(context.root) is not None,
        "esptool": flashing.esptool_installed(),
    } | {name: name in history for name in ("flashed", "frames", "calibrated")}
    for finding in (finding for route in guide.paths.values() for step in route.steps for finding in step.done):
        kind, _, name = finding.partition(":")
        if name:
            detected[finding] = bool(shutil.which(name)) if kind == "program" else (context.root / name).exists()
    return detected

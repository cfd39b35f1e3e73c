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
    """One instruction. It counts as done if any of the findings in `done` was detected."""

    do: str
    done: tuple[str, ...] = ()


class _GuidePath(Struct):
    """One way to get started, as a list of steps."""

    summary: str
    steps: list[_GuideStep]
    recommended_if: str = ""


class _Guide(Struct):
    """The contents of onboarding.yaml."""

    note: str
    paths: dict[str, _GuidePath]


class PathAdvice(Struct, frozen=True):
    """One way to get started, and the user's next step on it."""

    path: str
    summary: str
    next: str


class Onboarding(Struct, frozen=True, kw_only=True):
    """The advice on getting started.

    `path` is the one that was asked for, or else the recommended one, and `next` is its next step.
    """

    ok: bool = True
    path: str
    next: str
    recommend: str
    paths: list[PathAdvice]
    detected: dict[str, bool]
    note: str


async def onboard(context: DeviceContext, path: str | None = None) -> Onboarding:
    """Works out the user's next step on each way to get started, or on `path` alone.

    It opens no port and runs no program.
    """
    guide = await trio.to_thread.run_sync(_load_guide)
    if path is not None and path not in guide.paths:
        raise BadInput(f"{path!r} is not a path. Choose one of {', '.join(guide.paths)}.")
    board = _choose_board(await list_devices(context))
    detected = await trio.to_thread.run_sync(_detect, context, guide, board, await _milestones(context, board))

    port = shlex.quote(board.port) if board else "PORT"
    advice = {}
    for name, guide_path in guide.paths.items():
        step = _next_step(guide_path, detected)
        advice[name] = PathAdvice(name, guide_path.summary, step.do.format(port=port))
    recommend = next(name for name, each in guide.paths.items() if detected.get(each.recommended_if, True))
    return Onboarding(
        path=path or recommend,
        next=advice[path or recommend].next,
        recommend=recommend,
        paths=[advice[path]] if path else list(advice.values()),
        detected=detected,
        note=guide.note,
    )


def _choose_board(devices: list[Device]) -> Device | None:
    """Returns the attached device that was recorded last, or else the first on USB."""
    for device in devices:
        if device.attached and (device.usb_id or device.events):
            return device
    return None


def _next_step(guide_path: _GuidePath, detected: dict[str, bool]) -> _GuideStep:
    """Returns the first step that is not done. The last step of a path never is."""
    return next(step for step in guide_path.steps if not any(map(detected.get, step.done)))


def _load_guide() -> _Guide:
    return msgspec.convert(yaml.safe_load(Path(__file__).with_name("onboarding.yaml").read_bytes()), _Guide)


async def _milestones(context: DeviceContext, board: Device | None) -> set[str]:
    """Reads from the ledger which of `flashed`, `frames` and `calibrated` the board has reached."""
    if not board:
        return set()
    async with open_journal(context, ports.DevicePort(board.port), writing=False) as journal:
        return await trio.to_thread.run_sync(journal.milestones)


def _detect(context: DeviceContext, guide: _Guide, board: Device | None, milestones: set[str]) -> dict[str, bool]:
    """Checks each finding that the guide can ask about, including the programs and files that its steps name."""
    detected = {
        "board": board is not None,
        "access": bool(board and board.accessible),
        "monitored": bool(board and board.events),
        "build": firmware.find_flash_args(context.root) is not None,
        "esptool": flashing.esptool_installed(),
        "flashed": "flashed" in milestones,
        "frames": "frames" in milestones,
        "calibrated": "calibrated" in milestones,
    }
    steps = [step for guide_path in guide.paths.values() for step in guide_path.steps]
    for step in steps:
        for finding in step.done:
            kind, _, name = finding.partition(":")
            if name:
                detected[finding] = bool(shutil.which(name)) if kind == "program" else (context.root / name).exists()
    return detected

"""Runs esptool on a plan. It is a subprocess because it is optional, under the GPL, and can hang."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from hashlib import file_digest
from importlib.util import find_spec
from pathlib import Path

import trio
from msgspec import Struct

from hookledger.devices.console import printable
from hookledger.devices.firmware import Firmware
from hookledger.events import limits
from hookledger.events.errors import Failure

_VERIFIED = b"Hash of data verified."  # Once for each image. Where it cannot check, esptool still exits 0.
_UNVERIFIED = (
    "esptool sent the images but did not verify them all, as happens in secure download mode or with flash encryption. "
    "Check that the board runs the new firmware."
)
_CURES = {
    "Wrong chip argument|is not an? .* image": "The firmware is for another chip. Build it for this board.",
    "Failed to connect|No serial data": "Hold the board's BOOT button, press reset and try again.",
    "MD5 of file": "The flash does not hold what was sent. Try a lower --baud or another cable, and flash again.",
    "exclusively lock|busy": "Close the program that has the port open.",
}


class FlashPlan(Struct, frozen=True, kw_only=True):
    """Everything that a flash will do. `seconds` is esptool's deadline."""

    port: str
    firmware: Firmware
    baud: int
    stub: bool = True
    reset: bool = True
    seconds: float


class EsptoolResult(Struct, frozen=True):
    """How a run of esptool ended. `problem` is empty if every image was written and verified."""

    problem: str
    output: str


def deadline_for(firmware: Firmware, baud: int) -> int:
    """Returns the seconds that esptool gets.

    That is three times what the bytes need on the wire, at ten bits each, and no faster than flash is written.
    """
    return limits.FLASH_START_SECONDS + 30 * sum(image.size for image in firmware.images) // min(baud, 460_800)


def esptool_installed() -> bool:
    """Whether this interpreter can run esptool."""
    return find_spec("esptool") is not None


async def write(plan: FlashPlan, on_line: Callable[[str], None]) -> EsptoolResult:
    """Writes a plan's images to the board, and tells `on_line` esptool's latest line.

    Once esptool has started, only its deadline stops it: a half-written board does not boot.
    """
    if not esptool_installed():
        raise Failure("Flashing needs esptool. Add it with `pip install '.[flash]'` in a clone of hookledger.")
    with tempfile.TemporaryDirectory(prefix="hookledger-flash-") as folder:
        await trio.to_thread.run_sync(_copy_images, plan.firmware, Path(folder))
        await trio.lowlevel.checkpoint()
        with trio.CancelScope(shield=True):
            return await _run_esptool(plan, folder, on_line)
    raise AssertionError("nothing cancels the shield")


def _copy_images(firmware: Firmware, folder: Path) -> None:
    """Copies the images for esptool, and checks them against the plan.

    A build that runs meanwhile then cannot change what the recorded hashes stand for.
    """
    for image in firmware.images:
        try:
            with open(shutil.copyfile(image.path, folder / f"{image.offset:#x}.bin"), "rb") as copy:
                same = file_digest(copy, "sha256").hexdigest() == image.sha256
        except OSError as error:
            raise Failure(f"{image.path} cannot be copied ({error}). Nothing was written. Plan again.") from None
        if not same:
            raise Failure(f"{image.path} has changed since the plan was made. Nothing was written. Plan again.")


def _esptool_command(plan: FlashPlan) -> list[str]:
    command = [sys.executable, "-P", "-u", "-m", "esptool", "--chip", plan.firmware.chip]
    command += ["--port", plan.port, "--baud", str(plan.baud)]
    if not plan.stub:
        command.append("--no-stub")
    if not plan.reset:
        command += ["--before", "no-reset", "--after", "no-reset"]
    command.append("write-flash")
    for option, value in plan.firmware.options.items():
        command += [option, value]
    for image in plan.firmware.images:
        command += [f"{image.offset:#x}", f"{image.offset:#x}.bin"]
    return command


async def _run_esptool(plan: FlashPlan, folder: str, on_line: Callable[[str], None]) -> EsptoolResult:
    """Runs esptool in the folder of the copied images, until it ends or reaches the plan's deadline."""
    # In its own folder esptool reads no project's settings, and in its own session it gets no Ctrl-C.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ESPTOOL_")}
    process = await trio.lowlevel.open_process(
        _esptool_command(plan),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=folder,
        env=environment | {"NO_COLOR": "1", "COLUMNS": "200"},
        start_new_session=True,
    )
    assert process.stdout
    tail, lines, verified = b"", [""], 0
    try:
        with trio.move_on_after(plan.seconds) as deadline:
            async for chunk in process.stdout:
                verified += (tail[1 - len(_VERIFIED) :] + chunk).count(_VERIFIED)
                tail = (tail + chunk)[-limits.CHILD_OUTPUT_BYTES :]
                lines = [text for line in tail.splitlines() if (text := printable(line.decode("utf-8", "replace")))]
                on_line(lines[-1] if lines else "")
            await process.wait()
    finally:
        process.kill()
        await process.wait()
        await process.stdout.aclose()
    output = "\n".join(lines)
    if deadline.cancelled_caught:
        return EsptoolResult(f"esptool did not finish in {plan.seconds:g} s and was stopped. Flash again.", output)
    if process.returncode:
        return EsptoolResult(_explain_failure(output), output)
    return EsptoolResult("" if verified >= len(plan.firmware.images) else _UNVERIFIED, output)


def _explain_failure(output: str) -> str:
    """Words esptool's last error, with a cure if it is a known one."""
    errors = re.findall(r"(?im)^.*\berror\b.*$", output)
    error = errors[-1] if errors else output.rpartition("\n")[2]
    cure = next((cure for sign, cure in _CURES.items() if re.search(sign, output)), "Its output has the details.")
    return f"esptool failed: {error.rpartition('error occurred: ')[2].rstrip('.?!')}. {cure}"

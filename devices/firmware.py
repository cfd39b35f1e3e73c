"""Reads a firmware build into a checked plan of what would be written where. Nothing here touches a port."""

import os
import re
import shlex
import stat
from collections.abc import Sequence
from hashlib import file_digest
from itertools import pairwise, zip_longest
from pathlib import Path

import msgspec

from hookledger.events import limits
from hookledger.events.devices import Image
from hookledger.events.errors import BadInput

_SECTOR = 0x1000
# Only these reach esptool. Its other options erase the whole chip, skip its checks or encrypt.
_OPTIONS = {
    "--flash-mode": re.compile(r"keep|qio|qout|dio|dout"),
    "--flash-freq": re.compile(r"keep|\d{2}m"),
    "--flash-size": re.compile(r"keep|detect|\d{1,3}[KM]B"),
}
_CHIP = re.compile(r"auto|esp[0-9a-z]{2,12}")
_VARIANT = re.compile(r"([a-z]\d{1,2})(?:-(\d{1,3})mb)?")


class Firmware(msgspec.Struct, frozen=True):
    """The images to write, and esptool's options for them.

    `chip` is `auto` if the build does not name it. esptool then still refuses an image made for another.
    """

    chip: str
    options: dict[str, str]
    images: tuple[Image, ...]


class _EsptoolArgs(msgspec.Struct):
    chip: str = "auto"


class _FlasherArgs(msgspec.Struct):
    """The part of a build's flasher_args.json that names the chip."""

    extra_esptool_args: _EsptoolArgs


def find_flash_args(build: Path) -> Path | None:
    """Finds the flash_args file of an ESP-IDF build. `build` is that file, its folder, or the folder above."""
    return next(filter(os.path.isfile, [build, build / "flash_args", build / "build" / "flash_args"]), None)


def read_build(build: Path, project: Path) -> Firmware:
    """Reads the firmware that an ESP-IDF build lists in its flash_args.

    Raises BadInput. Every image must lie inside the build or the project.
    """
    if not (flash_args := find_flash_args(build)):
        raise BadInput(
            f"{build} has no flash_args. Build the firmware (`idf.py build`) and name its folder with --build, "
            "or give --image OFFSET=FILE."
        )
    folder = flash_args.parent.resolve()
    options: dict[str, str] = {}
    images: list[Image] = []
    for number, line in enumerate(_read_text(flash_args).splitlines(), 1):
        try:
            words = _split_words(line)
            for key, value in zip_longest(words[::2], words[1::2], fillvalue=""):
                if key.startswith("-"):
                    options |= _parse_option(key, value)
                    continue
                if not value:
                    raise ValueError("expected OFFSET FILE")
                path = Path(os.path.realpath(folder / value))
                if not (path.is_relative_to(folder) or path.is_relative_to(project.resolve())):
                    raise ValueError(f"{value} is outside the build and the project")
                images.append(_read_image(key, path, len(images)))
        except ValueError as error:
            raise BadInput(
                f"{flash_args}:{number}: {error}. Nothing was written. Correct it, or build again."
            ) from None
    return _check_layout(Firmware(_chip_of(folder), options, tuple(images)))


def read_images(pairs: Sequence[str]) -> Firmware:
    """Reads the firmware that OFFSET=FILE arguments name. Raises BadInput."""
    images: list[Image] = []
    for pair in pairs:
        offset, _, name = pair.partition("=")
        try:
            images.append(_read_image(offset, Path(os.path.realpath(name)), len(images)))
        except ValueError as error:
            raise BadInput(f"--image {pair}: {error}. Write OFFSET=FILE, as in 0x10000=app.bin.") from None
    return _check_layout(Firmware("auto", {}, tuple(images)))


def for_chip(firmware: Firmware, wanted: str) -> Firmware:
    """Returns the firmware pinned to a chip (`esp32s3`), or to a chip and flash size (`s3-8mb`).

    Raises BadInput if it was built for another.
    """
    chip, size = wanted.lower(), None
    if variant := _VARIANT.fullmatch(chip):
        chip, size = f"esp32{variant[1]}", variant[2] and f"{variant[2]}MB"
    if not _CHIP.fullmatch(chip := chip.replace("-", "")):
        raise BadInput(f"{wanted!r} is not a chip. Write it like esp32s3, c6 or s3-8mb.")
    built_size = firmware.options.get("--flash-size", "keep")
    if firmware.chip not in ("auto", chip) or (size and built_size.endswith("B") and built_size != size):
        built = firmware.chip + (f" with {built_size} of flash" if built_size.endswith("B") else "")
        raise BadInput(f"The firmware was built for {built}, not for {wanted}. Build it for this board.")
    options = dict(firmware.options)
    if size:
        options["--flash-size"] = size
    return _check_layout(Firmware(chip, options, firmware.images))


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > limits.FLASH_ARGS_BYTES:
            raise BadInput(f"{path} is too large for a list of images. Give an image itself as --image OFFSET=FILE.")
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BadInput(f"{path} cannot be read as UTF-8 text ({error}). Build the firmware again.") from None


def _chip_of(folder: Path) -> str:
    """Returns the chip that a build's flasher_args.json names, or `auto` if it has no such file."""
    if not (path := folder / "flasher_args.json").is_file():
        return "auto"
    try:
        chip = msgspec.json.decode(_read_text(path), type=_FlasherArgs).extra_esptool_args.chip
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}. Build the firmware again.") from None
    if not _CHIP.fullmatch(chip):
        raise BadInput(f"{path}: {chip!r} is not a chip. Build the firmware again.")
    return chip


def _split_words(line: str) -> list[str]:
    """Splits a line of flash_args into words, with `--option=value` as two."""
    words = []
    for word in shlex.split(line.replace("\\", "/"), comments=True):
        if word.startswith("--"):
            words += word.split("=", 1)
        else:
            words.append(word)
    return words


def _parse_option(key: str, value: str) -> dict[str, str]:
    """Returns an option as esptool spells it. Raises ValueError for one that is not passed on, or a wrong value."""
    name = key.lower().replace("_", "-")
    if name not in _OPTIONS:
        raise ValueError(f"{key} is not passed on; only {', '.join(_OPTIONS)} are")
    for spelling in (value.lower(), value.upper()):
        if _OPTIONS[name].fullmatch(spelling):
            return {name: spelling}
    raise ValueError(f"{value!r} is not a value of {key}")


def _read_image(offset: str, path: Path, earlier: int) -> Image:
    """Checks and hashes one image. `earlier` is how many came before it. Raises ValueError."""
    if earlier >= limits.FLASH_IMAGES:
        raise ValueError(f"there are more than {limits.FLASH_IMAGES} images")
    if not re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,9}", offset) or int(offset, 0) % _SECTOR:
        raise ValueError(f"{offset!r} is not an offset at the start of a 4 KB sector")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or not 0 < status.st_size <= limits.FLASH_BYTES:
            raise ValueError(f"{path} is empty, too large or not a file")
        with path.open("rb") as file:
            return Image(int(offset, 0), str(path), status.st_size, file_digest(file, "sha256").hexdigest())
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None


def _check_layout(firmware: Firmware) -> Firmware:
    """Returns the firmware with its images in order. Raises BadInput if they overlap or do not fit the flash."""
    images = sorted(firmware.images, key=lambda image: image.offset)
    if not images:
        raise BadInput("The build lists no image. Build the firmware again.")
    for image, following in pairwise(images):
        if image.offset + image.size > following.offset:
            raise BadInput(f"{image.path} would run into {following.path} at {following.offset:#x}. Check the offsets.")
    size = firmware.options.get("--flash-size", "keep")
    room = int(size[:-2]) * (limits.KB if "K" in size else limits.MB) if size.endswith("B") else limits.FLASH_BYTES
    if images[-1].offset + images[-1].size > room:
        raise BadInput(f"{images[-1].path} would end beyond the flash's {room} bytes. Check its offset.")
    return Firmware(firmware.chip, firmware.options, tuple(images))

"""Enough of an ESP32-S3's serial bootloader, and of esptool's stub, for the real esptool to flash it."""

import hashlib
import json
import os
import random
import select
import struct
import zlib
from pathlib import Path

from tests.devices.boards import BOOT_LOG, RESET, Board

BEGIN, DATA, RAM_END, SYNC, READ_REGISTER, DEFLATE_BEGIN, DEFLATE_DATA, MD5, SECURITY = 2, 3, 6, 8, 10, 16, 17, 19, 20
REGISTERS = {0x60002058: 0x1740C8}  # The id of an 8 MB flash chip.


def make_build(folder, chip="esp32s3"):
    """An ESP-IDF build folder. Returns its images by offset."""
    folder = Path(folder)
    images, lines = {}, ["--flash_mode dio --flash_freq 80m --flash_size 8MB"]
    for offset, name, size in [
        (0, "bootloader/bootloader.bin", 5000),
        (0x20000, "app.bin", 40_000),
        (0x8000, "table.bin", 3072),
    ]:
        images[offset] = b"\0" + random.Random(offset).randbytes(size - 1)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(images[offset])
        lines.append(f"{offset:#x} {name}")
    (folder / "flash_args").write_text("\n".join(lines) + "\n")
    (folder / "flasher_args.json").write_text(json.dumps({"extra_esptool_args": {"chip": chip}}))
    return images


class FakeRom(Board):
    """`written` maps offsets to what was flashed there. `boot` is printed once esptool has gone quiet."""

    def __init__(self, folder, chip_id=9, flip_a_bit=False, boot=RESET + BOOT_LOG, secure=False):
        super().__init__(folder)
        self.written = {}
        self._chip_id, self._flip, self._boot = chip_id, flip_a_bit, boot
        self._security_flags = 4 if secure else 0  # Secure download mode.
        self._stub = self._verified = False
        self._later(self._serve)

    def _serve(self):
        pending = b""
        while not self._closing.is_set():
            if select.select([self.master], [], [], 0.7 if self._verified else 0.05)[0]:
                *packets, pending = (pending + os.read(self.master, 65536)).split(b"\xc0")
                for packet in filter(None, packets):
                    packet = packet.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
                    self._answer(packet[1], packet[8:])
            elif self._verified:
                self._stub = self._verified = False
                self._send(self._boot)

    def _answer(self, operation, body):
        value, data = 0, b""
        if operation == SYNC:
            value = 0x20120707
            for _ in range(7):
                self._reply(operation, value, b"")
        elif operation == SECURITY:
            data = struct.pack("<I8xII", self._security_flags, self._chip_id, 0)
        elif operation == READ_REGISTER:
            value = REGISTERS.get(int.from_bytes(body[:4], "little"), 0)
        elif operation in (BEGIN, DEFLATE_BEGIN) and any(body[:4]):
            self._offset, self._inflate = struct.unpack_from("<12xI", body)[0], zlib.decompressobj()
            self.written[self._offset] = b""
        elif operation in (DATA, DEFLATE_DATA):
            block = body[16:] if operation == DATA else self._inflate.decompress(body[16:])
            self.written[self._offset] += bytes([block[0] ^ 1]) + block[1:] if self._flip else block
        elif operation == MD5:
            offset, size = struct.unpack_from("<II", body)
            self.written[offset] = self.written.get(offset, b"")[:size]
            digest = hashlib.md5(self.written[offset])
            data, self._verified = digest.digest() if self._stub else digest.hexdigest().encode(), True
        self._reply(operation, value, data)
        if operation == RAM_END:
            self._stub = True
            self._send(b"\xc0OHAI\xc0")

    def _reply(self, operation, value, data):
        data += bytes(2 if self._stub else 4)
        packet = struct.pack("<BBHI", 1, operation, len(data), value) + data
        self._send(b"\xc0" + packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc") + b"\xc0")

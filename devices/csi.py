"""CSI frames from the rows that ESP32 firmware prints, and from the UDP packets of a RuView node."""

import base64
import math
import re
import struct

import msgspec

from hookledger.events.devices import Frame, Sample

ROW_MARK = "CSI_DATA,"

# Rows may lack a header, so the number of columns before the data names the layout. This is where each has its
# MAC address, which the RSSI follows, and its local_timestamp.
_LAYOUTS = {
    14: (2, 9),  # esp-csi on the C5 and C6
    24: (2, 18),  # esp-csi
    25: (2, 18),  # ESP32-CSI-Tool
    27: (5, 21),  # esp-csi's radar console
    29: (5, 21),  # The same, with the two gains
}
_RADAR_LAYOUTS = (27, 29)
_MAC = re.compile(r"[0-9a-f]{2}(?::[0-9a-f]{2}){5}")
_AFTER_ARRAY = re.compile(r'"?(?:,[\d.]*)?\s*')  # Capture scripts add the host's time.
_integers = msgspec.json.Decoder(list[int]).decode

_CSI_MAGIC, _CSI = b"\x01\x00\x11\xc5", struct.Struct("<4xBBH4xIb3x")
_VITALS_MAGIC, _VITALS = b"\x02\x00\x11\xc5", struct.Struct("<4xBBHIbB2xff8x")
_FEATURES_MAGIC, _FEATURES = b"\x03\x00\x11\xc5", struct.Struct("<4xB11x8f")


class _DecodedPacket(msgspec.Struct):
    """A CSI packet as RuView's recorder prints it."""

    node_id: int
    rssi: int
    iq_hex: str


def parse_row(row: str) -> Frame | None:
    """Parses a whole CSI_DATA row into a frame, or returns None.

    Beside an array the `len` column is ignored, because real rows get it wrong.
    """
    try:
        columns, values = _split_array(row) if "[" in row else _split_base64(row)
        if len(columns) not in _LAYOUTS:
            return None
        mac_at, clock_at = _LAYOUTS[len(columns)]
        sender, rssi, clock = columns[mac_at].lower(), int(columns[mac_at + 1]), int(columns[clock_at])
        if not values or len(values) % 2 or not _MAC.fullmatch(sender):
            return None
        try:
            return _frame(sender, rssi, struct.pack(f"{len(values)}b", *values), clock)
        except struct.error:  # Firmware that compensates for gain prints wider values.
            return _frame(sender, rssi, struct.pack(f"<{len(values)}h", *values), clock, width=2)
    except (ValueError, struct.error):
        return None


def _split_array(row: str) -> tuple[list[str], list[int]]:
    """Splits a row that ends in an array into its columns and its integers. Raises ValueError."""
    head, _, rest = row.partition("[")
    array, closed, tail = rest.partition("]")
    *columns, quote = head.split(",")
    if not closed or quote not in ("", '"') or not _AFTER_ARRAY.fullmatch(tail):
        raise ValueError("the array is cut")
    return columns, _integers(f"[{array if ',' in array else ','.join(array.split())}]")


def _split_base64(row: str) -> tuple[list[str], list[int]]:
    """Does the same for the radar console's other format. No bracket ends that, so its `len` column must be right."""
    *columns, data = row.strip().split(",")
    iq = base64.b64decode(data, validate=True)
    if len(columns) not in _RADAR_LAYOUTS or int(columns[-2]) != len(iq):
        raise ValueError("the data is cut")
    return columns, list(struct.unpack(f"{len(iq)}b", iq))


def parse_decoded_packet(line: str) -> Frame | None:
    """Parses a JSON line of RuView's recorder into a frame, or returns None."""
    try:
        packet = msgspec.json.decode(line, type=_DecodedPacket)
        iq = bytes.fromhex(packet.iq_hex)
    except (ValueError, RecursionError):
        return None
    whole = iq and len(iq) % 2 == 0 and 0 <= packet.node_id < 256
    return _frame(f"node {packet.node_id}", packet.rssi, iq, 0) if whole else None


def parse_packet(packet: bytes) -> Frame | Sample | None:
    """Parses a datagram into a frame or a sample, or returns None.

    A node's own estimates, such as a heart rate, are kept as it states them.
    """
    magic = packet[:4]
    if magic == _CSI_MAGIC and len(packet) > _CSI.size:
        node, antennas, subcarriers, sequence, rssi = _CSI.unpack_from(packet)
        size = 2 * antennas * subcarriers
        iq = packet[_CSI.size : _CSI.size + size]
        return Frame(f"node {node}", rssi, iq, sequence) if 0 < size == len(iq) else None
    if magic == _VITALS_MAGIC and len(packet) >= _VITALS.size:
        node, flags, breathing, heart, rssi, persons, motion, presence = _VITALS.unpack_from(packet)
        rates = {"breathing_bpm": breathing / 100, "heart_bpm": heart / 10_000}
        others = {"flags": flags, "rssi": rssi, "persons": persons, "motion": motion, "presence": presence}
        return _sample(node, rates | others)
    if magic == _FEATURES_MAGIC and len(packet) >= _FEATURES.size:
        node, *features = _FEATURES.unpack_from(packet)
        return _sample(node, {f"feature{number}": value for number, value in enumerate(features, 1)})
    return None


def _frame(sender: str, rssi: int, iq: bytes, clock: int, width: int = 1) -> Frame | None:
    """Makes a frame, or returns None if the RSSI or the clock is out of range."""
    return Frame(sender, rssi, iq, clock, width) if -128 <= rssi <= 127 and abs(clock) < 2**63 else None


def _sample(node: int, values: dict[str, float]) -> Sample:
    """Makes a sample of the finite values, each named after its node."""
    return Sample({f"node{node}.{name}": float(value) for name, value in values.items() if math.isfinite(value)})

"""Real captures from public repositories. The expected counts are those of the corpus's README."""

import json
from collections import Counter

import pytest

from hookledger.devices.console import Rejected
from hookledger.devices.csi import parse_packet
from hookledger.devices.room_model import train
from hookledger.events.devices import DeviceEnrolled, DeviceLogged, Sample
from tests.devices.boards import csi_packet
from tests.devices.parsing import baseline_of, frames_of, only, parse, window_scores, windows_of

pytestmark = pytest.mark.corpus


@pytest.fixture
def capture(corpus):
    return lambda name: (corpus / "devices" / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "by_subcarriers", "rejected"),
    [
        ("espcsi-25col.csv", {64: 14}, 0),
        ("espcsi-15col.csv", {128: 1}, 1),
        ("csitool-26col.csv", {64: 13}, 0),
        ("csikit-26col.csv", {64: 60}, 0),
        ("link-baseline.csv", {64: 600}, 0),
        ("link-clear.csv", {64: 400}, 0),
        ("link-person.csv", {64: 400}, 0),
        ("ruview-boot.log", {}, 0),
        ("ruview-udp.jsonl", {64: 298, 128: 66, 192: 4}, 0),
    ],
)
def test_frame_counts(capture, name, by_subcarriers, rejected):
    assert Counter(frame.subcarriers for frame in frames_of(capture(name))) == by_subcarriers
    assert len(only(Rejected, parse(capture(name)))) == rejected


def test_every_line_of_the_boot_log_is_text(capture):
    items = parse(capture("ruview-boot.log"))

    assert len(items) == len(only(DeviceLogged, items)) == 78
    assert sum(item.level == "I" for item in items) == 77


def test_packets_rebuilt_from_the_udp_recording_give_its_frames(capture):
    rows = [row for row in map(json.loads, capture("ruview-udp.jsonl").splitlines()) if "iq_hex" in row]
    packets = [csi_packet(bytes.fromhex(row["iq_hex"]), row["node_id"], row["rssi"]) for row in rows]

    assert [len(packet) for packet in packets] == [row["size"] for row in rows]
    assert list(map(parse_packet, packets)) == frames_of(capture("ruview-udp.jsonl"))
    assert len(only(Sample, parse(capture("ruview-udp.jsonl")))) == 32


def test_calibration_flags_every_crossing_and_no_clear_window(capture):
    baseline = baseline_of(frames_of(capture("link-baseline.csv")))
    clear, person = (window_scores(baseline, frames_of(capture(f"link-{name}.csv"))) for name in ("clear", "person"))

    assert (len(baseline.kept), round(baseline.threshold, 2)) == (52, 1.39)
    assert [score > baseline.threshold for score in clear + person] == [False] * 8 + [True] * 8
    assert [round(score, 2) for score in (min(clear), max(clear), min(person), max(person))] == [0.69, 1.05, 1.51, 3.1]


def test_a_room_model_beats_the_baseline_on_held_out_runs(capture):
    baseline = baseline_of(frames_of(capture("link-baseline.csv")))
    takes = []
    for label, name in (("empty", "clear"), ("crossing", "person")):
        frames = frames_of(capture(f"link-{name}.csv"))
        for start in range(0, 400, 100):  # Each file joins four runs of 100 frames.
            takes.append(
                DeviceEnrolled(label=label, reads=0, windows=windows_of(baseline, frames[start : start + 100]))
            )

    _, found = train(takes)

    assert (found.held_out, found.baseline_accuracy) == ("takes", 0.5)
    assert found.by_label == {"empty": (8, 8), "crossing": (8, 8)}

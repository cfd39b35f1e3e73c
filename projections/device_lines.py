"""Device events in a line of plain words."""

from hookledger.events import devices
from hookledger.events.display import count

_VALUES_SHOWN = 6


def describe_device(event: devices.DeviceEvent) -> str:
    """Reads no bulky field."""
    return _describe(event) + " (out of order)" * event.unexpected


def _describe(event: devices.DeviceEvent) -> str:
    match event:
        case devices.DeviceConnected(purpose=purpose, baud=baud):
            return ("to read the boot log" if purpose == "flash" else f"to {purpose}") + f", at {baud} baud" * bool(
                baud
            )
        case devices.DeviceRead():
            return _readings(event)
        case devices.DeviceLogged():
            return f"{event.level} {event.tag}: {event.text}" if event.level else event.text
        case devices.DeviceReset(cause=cause, boot=boot):
            return f"{cause}, into {boot}" if boot else cause
        case devices.DevicePanicked(reason=reason, backtrace=backtrace):
            return f"{reason} Backtrace: {backtrace}" if backtrace else reason
        case devices.DeviceDisconnected(unplugged=unplugged):
            return "the port went away" if unplugged else "the port was closed"
    return _describe_result(event)


def _describe_result(event: devices.DeviceEvent) -> str:
    """Words what was worked out about a device, or done to it."""
    match event:
        case devices.DeviceCalibrated(frames=frames, threshold=threshold):
            return f"threshold {threshold:.2f}, from {frames:,} frames"
        case devices.DeviceEnrolled(label=label):
            return f"a take of {label}"
        case devices.DeviceTrained():
            return f"{event.accuracy:.0%} right on held-out {event.held_out}; baseline {event.baseline_accuracy:.0%}"
        case devices.DevicePresence(change=change, label=label):
            return f"{change} ({label})"
        case devices.DeviceFlashed(ok=True, images=images):
            return ", ".join(f"{i.path.rpartition('/')[2]} at {i.offset:#x} ({i.sha256[:8]})" for i in images)
        case devices.DeviceFlashed(problem=problem):
            return problem
    return event.type


def _value(read: devices.DeviceRead, name: str) -> str:
    """Words a value's mean and, if it varied, its range."""
    lowest, highest = read.lowest.get(name), read.highest.get(name)
    mean = f"{name}={read.values[name]:g}"
    return mean if lowest == highest else f"{mean} ({lowest:.10g} to {highest:.10g})"


def _readings(read: devices.DeviceRead) -> str:
    parts = []
    if read.frames:
        parts.append(f"{count(read.frames, 'frame')} at {read.rssi or 0:g} dBm")
    if read.score is not None:
        parts.append(f"deviation {read.score:.2f}" + " (over the threshold)" * bool(read.flagged))
    if read.samples:
        means = [_value(read, name) for name in read.values]
        shown = " ".join(means[:_VALUES_SHOWN]) + " …" * (len(means) > _VALUES_SHOWN)
        parts.append(f"{count(read.samples, 'sample')}: {shown}")
    if read.rejected:
        parts.append(f"{read.rejected} unreadable")
    return ", ".join(parts)

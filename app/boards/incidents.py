"""Which device events a project's agents are told of, and in what words."""

from functools import partial

from msgspec import structs

from hookledger.devices.crossings import Crossing
from hookledger.events.devices import DeviceDisconnected, DeviceEvent, DevicePanicked, DeviceReset
from hookledger.events.facts import DeviceObserved

_LOOP_MICROSECONDS = 15_000_000  # Longer than a boot, a Wi-Fi join and a watchdog's timeout together.
_AGAIN = "This is the second time in a row. While it keeps repeating, you will not be told again."
_SWINGING = "It keeps crossing this limit. You will not be told again until it has stopped for a minute."


class Incidents:
    """Picks the device events that agents are told of.

    A board in a crash loop would be news at every call, so only the first two rounds of a loop are incidents.
    """

    def __init__(self, device: str) -> None:
        self._device = device
        self._latest: dict[str, tuple[str, int, int]] = {}  # By type of event: the detail, its time and its repeats.

    def of(self, event: DeviceEvent, position: int, time: int) -> DeviceObserved | None:
        """Returns the incident that an event amounts to, or None if it is no trouble or only repeats the last."""
        observed = partial(DeviceObserved, device=self._device, incident=str(position))
        match event:
            case DevicePanicked(reason=reason, backtrace=backtrace):
                detail = f"{reason}\nBacktrace: {backtrace}" if backtrace else reason
                incident = observed(moment="device-panic", detail=detail)
            case DeviceReset(cause=cause):
                incident = observed(moment="device-reset", detail=f"Cause: {cause}")
            case DeviceDisconnected(unplugged=True):
                incident = observed(moment="device-disconnect", detail="")
            case _:
                return None
        repeats = self._count_repeats(event.type, incident.detail, time)
        if repeats == 0:
            return incident
        if repeats == 1:
            return structs.replace(incident, detail=f"{incident.detail}\n{_AGAIN}".strip())
        return None

    def of_crossing(self, crossing: Crossing, position: int) -> DeviceObserved:
        """Returns the incident for a crossing in the read at `position`."""
        limit = crossing.limit
        detail = f"{limit}: it read {crossing.value:.12g} at position {position}."
        return DeviceObserved(
            device=self._device,
            moment="device-reading",
            incident=f"{position} {limit}",
            detail=f"{detail}\n{_SWINGING}" if crossing.is_last else detail,
            crossed=str(limit),
        )

    def _count_repeats(self, event_type: str, detail: str, time: int) -> int:
        """Notes an incident, and returns how many just like it came in quick succession before it."""
        earlier_detail, earlier_time, repeats = self._latest.get(event_type, (None, 0, 0))
        if earlier_detail == detail and time - earlier_time < _LOOP_MICROSECONDS:
            repeats += 1
        else:
            repeats = 0
        self._latest[event_type] = (detail, time, repeats)
        return repeats

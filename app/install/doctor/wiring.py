"""Checks that a host runs the hook at all: every event is wired, and no setting switches it off."""

from collections.abc import Iterator, Sequence

from hookledger.install.doctor.entries import check_entries, missing_program
from hookledger.install.doctor.findings import Diagnosis
from hookledger.install.doctor.host_settings import HostSettings, SettingsFile
from hookledger.install.entries import NAME


def _check_presence(wired: HostSettings, name: str, events: Sequence[str], loss: str) -> Iterator[Diagnosis]:
    """Checks that each of the `events` has an entry. `loss` says what a missing one costs.

    An event that `--only` left out is a warning. One that was installed and has gone is a fault.
    """
    concerned = [file for file in wired.files if file.asked or any(entry.file is file for entry in wired.entries)]
    missing = [event for event in events if event not in wired.events]
    lost = [event for event in missing if any(file.asked is None or event in file.asked for file in concerned)]
    if wired.central.only:
        concerned = []
    places = ", ".join([*(str(file.path) for file in concerned), *(str(one.path) for one in wired.central_hooks)])
    if missing and not concerned:
        fix = "Add them there, as examples/team/ in hookledger's repository shows."
        yield Diagnosis(name, "fail", f"missing from {places}: {', '.join(missing)}. {loss}", fix)
    elif lost:
        yield Diagnosis(name, "fail", f"missing from {places}: {', '.join(lost)}. {loss}", concerned[0].install_advice)
    elif missing:
        yield Diagnosis(
            name, "warn", f"missing, as --only asked: {', '.join(missing)}. {loss}", concerned[0].install_advice
        )
    else:
        yield Diagnosis(name, "ok", f"{len(events)} events in {places}")


def _setting(file: SettingsFile, key: str) -> object:
    """Looks up a dotted key in a file's settings. None if it is not there."""
    value: object = file.settings
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _check_off_switches(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports host settings that turn off all hooks, or ours by name.

    The most particular file that sets a switch wins.
    """
    if any(hooks.is_managed for hooks in wired.central.hooks):
        return  # No setting of a user or a project stops those.
    for key, off in wired.host.wiring.off_switches.items():
        for file in wired.files:
            if (value := _setting(file, key)) is off:
                detail = f"{file.path}: {key} is {str(off).lower()}, so {wired.host.title} runs no hook"
                yield Diagnosis(f"{wired.host.name} {key}", "fail", detail, f"Remove {key} from that file.")
            if isinstance(value, bool):
                break
    key = wired.host.wiring.off_list
    if not key:
        return
    for file in wired.files:
        if isinstance(names := _setting(file, key), list) and NAME in names:
            detail = f"{file.path}: {key} lists {NAME}, so {wired.host.title} skips its hooks"
            yield Diagnosis(f"{wired.host.name} {key}", "fail", detail, f"Take {NAME} out of that list.")


def _check_managed(wired: HostSettings) -> Iterator[Diagnosis]:
    """Reports managed settings that keep our hooks from running, or that run a program which is gone."""
    host, central = wired.host, wired.central
    for error in central.errors:
        yield Diagnosis(f"{host.name} managed settings", "warn", error, "Correct the file, or have its owner do so.")
    if central.off:
        path, key = central.off
        detail = f"{path}: {key} is set, so {host.title} runs no hook"
        yield Diagnosis(f"{host.name} {key}", "fail", detail, "Ask your administrator to remove it.")
    if central.only and not wired.central_hooks:
        detail = (
            f"{central.only}: {host.wiring.managed_only} is true, so {host.title} does not run hookledger's entries"
        )
        fix = "Ask your administrator to put them in the managed settings, as docs/rollout.md shows."
        yield Diagnosis(f"{host.name} {host.wiring.managed_only}", "fail", detail, fix)
    for hooks in wired.central_hooks:
        if gone := next(filter(None, map(missing_program, hooks.commands.values())), ""):
            detail = f"{hooks.path} runs {gone}, which is gone"
            yield Diagnosis(f"{host.name} stale entries", "fail", detail, "Install hookledger there.")


def check_wiring(wired: HostSettings, latency: float | None) -> Iterator[Diagnosis]:
    """Runs every check of one host's settings. `latency` is the time that a call was seen to take, in seconds."""
    host, broken = wired.host, [file for file in wired.files if file.error]
    for file in broken:
        cause, _, cure = file.error.partition(" Nothing was changed. ")
        yield Diagnosis(
            f"{host.name} settings", "fail" if wired.expected else "warn", cause, cure or "Correct the file."
        )
    if not wired.expected:
        return
    yield from _check_managed(wired)
    if wired.central.only and not wired.central_hooks:
        return
    if wired.entries or not broken:
        of_subagents = [event for event in host.wiring.events if event.lower().startswith("subagent")]
        others = [event for event in host.wiring.events if event not in of_subagents]
        yield from _check_presence(
            wired, f"{host.name} entries", others, "Those moments are neither guided nor recorded."
        )
        if of_subagents:
            loss = "Subagents start without their rules, or are never seen to stop."
            yield from _check_presence(wired, f"{host.name} subagent hooks", of_subagents, loss)
    yield from _check_off_switches(wired)
    yield from check_entries(wired, latency)

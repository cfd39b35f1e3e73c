"""Runs doctor's checks in turn. Each must cope with finding everything else broken."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from hookledger.events.errors import BadInput, Failure
from hookledger.handlers.hosts import HOSTS
from hookledger.install.doctor.findings import Diagnosis
from hookledger.install.doctor.hook import check_faults, check_provided, check_service, try_hook
from hookledger.install.doctor.host_settings import HostSettings, read_host_settings
from hookledger.install.doctor.ledger import check_home, check_ledger, check_spool
from hookledger.install.doctor.rules import check_config, check_rules
from hookledger.install.doctor.wiring import check_wiring
from hookledger.install.hosts import DEFAULT_HOST, is_found
from hookledger.install.settings.legacy import check_legacy
from hookledger.sources.home import Home


def _run_safely(name: str, check: Callable[[], Iterable[Diagnosis]]) -> Iterator[Diagnosis]:
    """Runs a check, and turns any exception from it into a failed diagnosis."""
    try:
        yield from check()
    except Exception as error:  # noqa: BLE001
        cause = str(error) if isinstance(error, BadInput | Failure | OSError) else repr(error)
        yield Diagnosis(
            name, "fail", f"could not be checked: {cause}", "Deal with that, and run `hookledger doctor` again."
        )


def _check_hosts_wired(root: str, wirings: list[HostSettings]) -> Iterator[Diagnosis]:
    """Fails if no host is wired, and otherwise warns of each that is in use and not wired."""
    if not any(wired.expected for wired in wirings):
        detail = f"hookledger is not installed for {root}: its entries are missing from every host's settings"
        yield Diagnosis("entries", "fail", detail, "Run `hookledger install`.")
        return
    for host in (wired.host for wired in wirings if not wired.expected and is_found(wired.host, "project", root)):
        fix = f"If you use it here, run `hookledger install --host {host.name}`."
        yield Diagnosis(f"{host.name} entries", "warn", f"{host.title} was found, and is not wired", fix)


def run_checks(home: Home, root: str, env: Mapping[str, str], *, migrate: bool = False) -> list[Diagnosis]:
    """Runs every check for a project. Only `migrate` makes it change anything."""
    checks: list[Diagnosis] = []
    for host in HOSTS.values():
        checks += _run_safely(f"{host.name} legacy file", partial(check_legacy, root, host, migrate))
    wirings = [read_host_settings(home, root, host) for host in HOSTS.values()]
    # Managed hooks that run hookledger directly need no launcher, and make the home at their first call.
    is_direct = any(one.central_hooks for one in wirings) and not any(one.needs_launcher for one in wirings)
    latency = None

    def check_trial_call() -> Iterator[Diagnosis]:
        """Sends a call through the hook, and keeps its latency for the check of timeouts."""
        nonlocal latency
        if home.launcher.exists():
            found, latency = try_hook(home, root, next((w.host for w in wirings if w.entries), HOSTS[DEFAULT_HOST]))
            yield from found

    def check_scripts() -> Iterator[Diagnosis]:
        """Checks the provided files."""
        return (found for found in check_provided(home, root) if not (is_direct and found.name == "launcher"))

    steps: dict[str, Callable[[], Iterable[Diagnosis]]] = {
        "home": partial(check_home, home, needs_install=not is_direct),
        "launcher": check_scripts,
        "hook": check_trial_call,
        "entries": partial(_check_hosts_wired, root, wirings),
        "settings": lambda: (check for wired in wirings for check in check_wiring(wired, latency)),
        "ledger": partial(check_ledger, home, root, wirings),
        "spool": partial(check_spool, home),
        "service": partial(check_service, home),
        "service log": partial(check_faults, home),
        "config": partial(check_config, home, root, env),
        "rules": partial(check_rules, home, root, env),
    }
    return checks + [check for name, step in steps.items() for check in _run_safely(name, step)]

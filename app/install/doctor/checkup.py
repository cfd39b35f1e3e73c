"""Are the hooks alive? Every check in turn, each of which may find everything else broken."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from hookledger.events.errors import BadInput, Failure
from hookledger.handlers.hosts import HOSTS
from hookledger.install.doctor.findings import Check
from hookledger.install.doctor.hook import check_faults, check_provided, check_service, try_hook
from hookledger.install.doctor.ledger import check_home, check_ledger, check_spool
from hookledger.install.doctor.rules import check_config, check_rules
from hookledger.install.doctor.wiring import Wired, check_wiring, read_wiring
from hookledger.install.hosts import DEFAULT_HOST, is_found
from hookledger.install.settings.legacy import check_legacy
from hookledger.sources.home import Home


def _guarded(name: str, check: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """Whatever stops a check is its finding."""
    try:
        yield from check()
    except Exception as error:  # noqa: BLE001
        cause = str(error) if isinstance(error, BadInput | Failure | OSError) else repr(error)
        yield Check(
            name, "fail", f"could not be checked: {cause}", "Deal with that, and run `hookledger doctor` again."
        )


def _coverage(root: str, wirings: list[Wired]) -> Iterator[Check]:
    if not any(wired.expected for wired in wirings):
        detail = f"hookledger is not installed for {root}: its entries are missing from every host's settings"
        yield Check("entries", "fail", detail, "Run `hookledger install`.")
        return
    for host in (wired.host for wired in wirings if not wired.expected and is_found(wired.host, "project", root)):
        fix = f"If you use it here, run `hookledger install --host {host.name}`."
        yield Check(f"{host.name} entries", "warn", f"{host.title} was found, and is not wired", fix)


def examine(home: Home, root: str, env: Mapping[str, str], *, migrate: bool = False) -> list[Check]:
    checks: list[Check] = []
    for host in HOSTS.values():
        checks += _guarded(f"{host.name} legacy file", partial(check_legacy, root, host, migrate))
    wirings = [read_wiring(home, root, host) for host in HOSTS.values()]
    latency = None

    def trial() -> Iterator[Check]:
        nonlocal latency
        if home.launcher.exists():
            found, latency = try_hook(home, root, next((w.host for w in wirings if w.entries), HOSTS[DEFAULT_HOST]))
            yield from found

    steps: dict[str, Callable[[], Iterable[Check]]] = {
        "home": partial(check_home, home),
        "launcher": partial(check_provided, home, root),
        "hook": trial,
        "entries": partial(_coverage, root, wirings),
        "settings": lambda: (check for wired in wirings for check in check_wiring(wired, latency)),
        "ledger": partial(check_ledger, home, root, wirings),
        "spool": partial(check_spool, home),
        "service": partial(check_service, home),
        "service log": partial(check_faults, home),
        "config": partial(check_config, home, root, env),
        "rules": partial(check_rules, home, root, env),
    }
    return checks + [check for name, step in steps.items() for check in _guarded(name, step)]

"""The `doctor` command, which runs the checks in install/doctor and prints them."""

from hookledger.cli.options import Json, Project, Rules, environment, project_root
from hookledger.cli.terminal import print_json, say
from hookledger.events.display import count
from hookledger.sources.home import find_home

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def doctor(*, migrate: bool = False, rules: Rules = None, project: Project = None, as_json: Json = False) -> int:
    """Check that the hooks are alive: wiring, rules, service and ledger. Exits 1 on a fault.

    Example: `hookledger doctor`

    Parameters
    ----------
    migrate
        Move the hooks of a legacy hooks.json into the host's settings.
    """
    from hookledger.install.doctor.checkup import run_checks

    checks = run_checks(find_home(), project_root(project), environment(rules), migrate=migrate)
    faults, warnings = (sum(check.status == status for check in checks) for status in ("fail", "warn"))
    if as_json:
        print_json({"ok": not faults, "checks": checks})
        return int(bool(faults))
    width = max(len(check.name) for check in checks) + 2
    margin = " " * (6 + width)
    for check in checks:
        detail = check.detail.replace("\n", f"\n{margin}")
        say((f"{check.status:6}", _STYLES[check.status]), (check.name.ljust(width), "bold"), detail)
        if check.fix:
            say(margin, (f"Fix: {check.fix}", "cyan"))
    say(f"\n{count(faults, 'fault')}, {count(warnings, 'warning')}.")
    return int(bool(faults))

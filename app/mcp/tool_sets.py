"""The sets of tools and playbooks from which `mcp --tools` chooses."""

from hookledger.events.errors import BadInput

SETS = ("rules", "history", "devices")
_MEMBERS = {
    "rules": ("explain", "rules_list", "rules_check", "rules_test", "rules_replay", "adopt-instructions"),
    "devices": (
        *("onboard", "node_monitor", "calibrate", "node_flash"),
        *("provision-node", "calibrate-room", "evaluate-pose"),
    ),
}


def set_of(name: str) -> str:
    """Names the set of a tool or a playbook. What is about neither rules nor devices belongs to `history`."""
    return next((one for one, members in _MEMBERS.items() if name in members), "history")


def read_sets(text: str | None) -> tuple[str, ...]:
    """Reads the value of --tools. Without one, all the sets count."""
    if text is None:
        return SETS
    names = {name.strip().lower() for name in text.split(",")} - {""}
    if not names or names - set(SETS):
        raise BadInput(f"--tools takes any of {', '.join(SETS)}, with commas between them, and not {text!r}.")
    return tuple(name for name in SETS if name in names)

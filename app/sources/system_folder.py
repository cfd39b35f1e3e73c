"""The machine's own folder of rules, which an administrator fills and no user or project can overrule."""

import os
from collections.abc import Mapping

SYSTEM_RULES = "/etc/hookledger/rules"  # service/unjudged.py repeats it, for the client.
STAND_IN = "HOOKLEDGER_SYSTEM_RULES"
SYSTEM_ONLY = "HOOKLEDGER_=system"  # Among the variables, it leaves out all else. No real one has such a name.


def system_folder(env: Mapping[str, str]) -> str:
    """Returns the path of the system folder, which need not exist.

    The variable is for trying rules out. It counts only on a machine without the real folder, so it can lift nothing.
    """
    stand_in = env.get(STAND_IN, "")
    return os.path.normpath(stand_in) if os.path.isabs(stand_in) and not os.path.lexists(SYSTEM_RULES) else SYSTEM_RULES

"""Loading rule files as the commands do."""

import pytest

from hookledger.rulebook.inventory import take_inventory


@pytest.fixture
def load(rig):
    """The rule set of the rig's project, or of these folders in it."""

    def load(*folders):
        named = {"HOOKLEDGER_RULES": ":".join(str(rig.project / folder) for folder in folders)} if folders else {}
        rule_set = take_inventory(rig.home, str(rig.project), rig.env | named).rules
        return {rule.name: rule for rule in rule_set.rules if rule.format != "preset"}, rule_set.problems

    return load

"""The keys of a rule's frontmatter in all their spellings, found by watching what the reader asks for."""

from importlib import import_module

from hookledger import __version__
from hookledger.events.rules import Rule

IS_RELEASE_0_1 = __version__.startswith("0.1.")
FORMATS = "hookledger.engine.formats" if IS_RELEASE_0_1 else "hookledger.engine.rules.formats"
fields, rule_keys = import_module(f"{FORMATS}.fields"), import_module(f"{FORMATS}.rule_keys")


class WatchedKeys(fields.Keys):
    """An empty mapping that notes each key asked of it, and has another such mapping wherever one may be."""

    def __init__(self, asked, path=()):
        super().__init__(fields.Node({}), lambda line, message: None)
        self.asked, self.path = asked, path

    def note(self, name):
        self.asked.append(".".join((*self.path, name)))

    def take(self, *names):
        for name in names:
            self.note(name)

    take_even_empty = take

    def choices(self, options, *names):
        for option in options:
            self.note(f"{names[0]} = {option}")
        return super().choices(options, *names)

    def flag(self, name):
        return bool(self.take(name))

    def mappings(self, *names, like=""):
        self.take(*names)
        return [] if names[0] in self.path else [WatchedKeys(self.asked, (*self.path, names[0]))]


def rule_key_lines():
    asked = []
    rule_keys.read_rule(WatchedKeys(asked), Rule(name="any", source="any.md"))
    asked += [f"action = {action}" for action in rule_keys._ACTIONS]
    if not IS_RELEASE_0_1:
        asked += rule_keys.IGNORED
        asked += [f"when.{key}" for key in import_module("hookledger.engine.conditions.kinds").KINDS]
    return [f"rule {key}" for key in asked]

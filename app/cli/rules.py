"""The `rules` command, and the table of its subcommands."""

from pkgutil import resolve_name

from cyclopts import App

SUBCOMMANDS: dict[str, str] = {
    "list": "rules_inspect:list_rules",
    "new": "rules_write:new",
    "suggest": "rules_propose:suggest",
    "adopt": "rules_propose:adopt",
    "enable": "rules_write:enable",
    "add": "rules_shared:add",
    "update": "rules_shared:update",
    "remove": "rules_shared:remove",
    "check": "rules_inspect:check",
    "test": "rules_inspect:test",
    "schema": "rules_schema:schema",
    "build": "rules_write:build",
    "stats": "rules_stats:stats",
    "generate": "rules_generate:generate",
}

rules = App(name="rules", help="List, write, check and test rules.\n\nExample: `hookledger rules check`")
for rank, (name, target) in enumerate(SUBCOMMANDS.items()):
    rules.command(resolve_name(f"hookledger.cli.{target}"), name=name, sort_key=rank)

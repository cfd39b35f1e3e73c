"""The `rules schema` command."""

import json

from hookledger.cli.options import Json


def schema(*, as_json: Json = False) -> int:
    """Print the JSON Schema of a rule's frontmatter, for editors and agents.

    Example: `hookledger rules schema > rule.schema.json`
    """
    from hookledger.engine.rules.formats.schema import frontmatter_schema

    print(json.dumps(frontmatter_schema(), indent=None if as_json else 2))
    return 0

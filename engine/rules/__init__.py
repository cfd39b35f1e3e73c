"""From rule files to a rule set, and from a rule to its conditions."""

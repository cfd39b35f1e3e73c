"""The known runners: how each is started, and what its summaries look like. A new runner is one entry in a table."""

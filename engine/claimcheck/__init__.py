"""The claim check: a lint for Markdown, in which a stated result must say how it is known."""

from hookledger.engine.claimcheck.check import Finding, check_claims

__all__ = ["Finding", "check_claims"]

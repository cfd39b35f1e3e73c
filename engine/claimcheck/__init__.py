"""The claim check: a lint for Markdown, in which a stated result must say how it is known."""

from hookledger.engine.claimcheck.check import ClaimFinding, check_claims

__all__ = ["ClaimFinding", "check_claims"]

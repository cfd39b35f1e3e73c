"""Folds over a stream's records."""

from hookledger.projections.contexts import Context
from hookledger.projections.entries import timeline
from hookledger.projections.session import Session, evolve, fold

__all__ = ["Context", "Session", "evolve", "fold", "timeline"]

"""hookledger holds coding agents to your rules, and keeps a ledger that shows whether they kept them.

Every command and every hook call imports this module, so the public names load on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookledger.api import Reader, emit, handle_call, open_ledger
    from hookledger.events.errors import BadInput, Failure

__version__ = "0.2.0"
__all__ = ["BadInput", "Failure", "Reader", "__version__", "emit", "handle_call", "open_ledger"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'hookledger' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("hookledger.api"), name)

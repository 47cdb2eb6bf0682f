"""Derive generalization bounds from lemmas, evaluate them, and certify models with them.

Each package is imported when it is first used, so `import genbounds` is quick and does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from . import old_paths

__version__ = "0.1.0"
__all__ = [
    "assert_proved",
    "catalog",
    "certify_losses",
    "certify_vote",
    "cli",
    "derive",
    "discover",
    "ensembles",
    "nn",
    "numeric",
    "prove",
    "search",
    "svm",
]
_HOMES = {
    "assert_proved": "search",
    "discover": "search",
    "prove": "search",
    "certify_losses": "catalog",
    "certify_vote": "ensembles",
}

old_paths.install()

if TYPE_CHECKING:
    from . import catalog, cli, derive, ensembles, nn, numeric, search, svm
    from .catalog import certify_losses
    from .ensembles import certify_vote
    from .search import assert_proved, discover, prove
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"genbounds has no {name!r}; it has {', '.join(__all__)}")
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return import_module(f"{__name__}.{name}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

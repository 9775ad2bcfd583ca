"""Similarity maps, exact feature subset search and cluster analysis."""

import lazy_loader

# The public names are listed in __init__.pyi and load on first use, to keep start-up quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("simmap")
    return _load(name)

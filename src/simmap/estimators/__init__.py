"""scikit-learn estimators. They need `pip install scikit-learn`."""

import lazy_loader

from simmap._core.errors import import_extra

# The public names are listed in __init__.pyi and load on first use.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in __all__:
        import_extra("sklearn", "sklearn")
    return _load(name)

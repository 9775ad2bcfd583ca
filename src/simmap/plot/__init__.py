"""Figures. Each call takes a result, and leaves matplotlib's global state as it was."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

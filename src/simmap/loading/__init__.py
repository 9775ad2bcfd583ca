"""From a user's files or frames to a `Dataset`: column roles, joins, missing values, subjects."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

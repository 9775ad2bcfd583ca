"""One HTML file with the maps, searches, outliers and cluster verdict of a table."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

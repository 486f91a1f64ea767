"""Pathway-defined subtypes and gene signatures from cancer expression data."""

import lazy_loader

# The public names are listed in __init__.pyi, and imported on first use so that the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

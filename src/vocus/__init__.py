"""Visual attention: teach an object from a few photos and find it within milliseconds."""

import lazy_loader

# The names are in __init__.pyi. They load on first use, so `vocus --help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

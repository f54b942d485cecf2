"""Age fish from near-infrared scans of their otoliths."""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so that the CLI and worker processes start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

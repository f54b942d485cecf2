"""The monthly ingestion job, the review database that it writes, and the investigators' web application."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

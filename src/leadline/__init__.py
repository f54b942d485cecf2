"""Leadline learns from what fisheries agencies can check by hand, and says where to look next."""

import logging

from leadline.core.errors import InputError, LeadlineError, ModelError, OutputError, SettingError
from leadline.core.progress import ProgressEvent

__all__ = ["InputError", "LeadlineError", "ModelError", "OutputError", "ProgressEvent", "SettingError"]

logging.getLogger(__name__).addHandler(logging.NullHandler())

"""Registers the models of the subpackages under the app label `review`."""

from leadline.review.accounts import models as account_models
from leadline.review.audit import models as audit_models
from leadline.review.landings.models import releases, reviews, tickets

__all__ = ["account_models", "audit_models", "releases", "reviews", "tickets"]

"""Idempotent form submission: a double click or a resent request is applied once."""

from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from leadline.review.accounts.models import FormSubmission

_RETENTION = timedelta(days=7)


def handle_submission_once(request: HttpRequest, get_response: Callable[[], HttpResponse]) -> HttpResponse:
    """Call `get_response`, unless the same values of the same `form_id` were handled: then repeat that redirect."""
    if "form_id" not in request.POST:
        return get_response()
    content = repr((request.user.pk, request.path, sorted(request.POST.lists())))
    key = salted_hmac(__name__, content, algorithm="sha256").hexdigest()
    with transaction.atomic():  # a concurrent duplicate blocks on the primary key until this commits
        submission, is_new = FormSubmission.objects.get_or_create(key=key)
        if not is_new:
            return HttpResponseRedirect(submission.redirect_url)
        response = get_response()
        if isinstance(response, HttpResponseRedirect):
            submission.redirect_url = response.url
            submission.save()
        else:  # the form is shown again, with its errors
            submission.delete()
        FormSubmission.objects.filter(time__lt=timezone.now() - _RETENTION).delete()
    return response

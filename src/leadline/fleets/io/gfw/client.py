"""An HTTP client with retries. The token is sent only in the Authorization header, and is redacted from responses."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import httpx
from pydantic_core import from_json
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from leadline.core.errors import InputError, SettingError

# GFW's own client reads the same two variables. The base URL is deliberately not an option, so that a
# third party's leadline.toml cannot redirect the token.
_TOKEN_VARIABLE, _BASE_URL_VARIABLE = "GFW_API_ACCESS_TOKEN", "GFW_API_BASE_URL"
_DEFAULT_BASE_URL = "https://gateway.api.globalfishingwatch.org/v3/"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = httpx.Timeout(150, connect=20)  # the gateway's own timeout is 100 s
_MAX_BACKOFF_SECONDS, _MAX_RETRY_AFTER_SECONDS = 60, 900
_POLL_INTERVAL_SECONDS, _MAX_POLL_COUNT = 10, 180
_REPORT_TIMEOUT_STATUS = 524

QueryParameters = Mapping[str, str | int]


class _TransientHttpError(Exception):
    """A failure after which the request may be retried."""

    def __init__(self, problem: str, status: int = 0, retry_after_seconds: float = 0) -> None:
        super().__init__(problem)
        self.status, self.retry_after_seconds = status, retry_after_seconds


class HttpClient:
    def __init__(self, session: httpx.Client, token: str, max_retries: int) -> None:
        self._session, self._token, self._max_retries = session, token, max_retries
        self.base_url = str(session.base_url.copy_with(userinfo=b""))

    def request_json(self, path: str, params: QueryParameters, body: object = None) -> Any:
        """Send a GET request, or a POST request if there is a `body`."""
        return self._call_with_retries(lambda: self._send_request(path, params, body), path, self._max_retries)

    def request_report(self, params: QueryParameters, body: object, is_requested: Callable[[Any], bool]) -> Any:
        """Request a report. After a timeout the server continues it and starts no other, so poll for the result."""

        def attempt_report() -> Any:
            try:
                return self._send_request("4wings/report", params, body)
            except _TransientHttpError as error:
                if error.status == _REPORT_TIMEOUT_STATUS and is_requested(report := self._poll_last_report()):
                    return report
                raise

        return self._call_with_retries(attempt_report, "4wings/report", 2 * self._max_retries)

    def _poll_last_report(self) -> Any:
        """Return the account's last report when it has finished, or None if it is unavailable."""
        for _ in range(_MAX_POLL_COUNT):
            try:
                report = self._send_request("4wings/last-report", {}, None)
            except (_TransientHttpError, InputError):
                return None
            if not (isinstance(report, dict) and report.get("status") == "running"):
                return report
            time.sleep(_POLL_INTERVAL_SECONDS)
        return None

    def _call_with_retries(self, function: Callable[[], Any], path: str, max_retries: int) -> Any:
        def get_retry_after(state: RetryCallState) -> float:
            error = state.outcome and state.outcome.exception()
            return error.retry_after_seconds if isinstance(error, _TransientHttpError) else 0

        retrying = Retrying(
            retry=retry_if_exception_type(_TransientHttpError),
            wait=lambda state: max(get_retry_after(state), min(2 ** (state.attempt_number - 1), _MAX_BACKOFF_SECONDS)),
            stop=lambda state: state.attempt_number > max_retries or get_retry_after(state) > _MAX_RETRY_AFTER_SECONDS,
            reraise=True,
        )
        try:
            return retrying(function)
        except _TransientHttpError as error:
            remedy = "The responses so far are cached, so the same command will resume"
            if error.retry_after_seconds > _MAX_RETRY_AFTER_SECONDS:
                remedy = f"The server requires a wait of {error.retry_after_seconds / 3600:.1f} hours. {remedy}"
            raise InputError(str(error), remedy, file=self.base_url + path) from None

    def _send_request(self, path: str, params: QueryParameters, body: object) -> Any:
        try:
            response = self._session.request("GET" if body is None else "POST", path, params=params, json=body)
        except httpx.HTTPError as error:
            detail = self._sanitize_text(str(error) or type(error).__name__)
            raise _TransientHttpError(f"did not respond ({detail})") from None
        status = response.status_code
        if status == httpx.codes.NO_CONTENT:
            return {"entries": []}
        if response.is_success:
            try:
                return from_json(response.content.replace(self._token.encode(), b"***"))
            except ValueError:
                raise _TransientHttpError(f"returned invalid JSON: {self._sanitize_text(response.text)}") from None
        problem = f"returned HTTP {status}: {self._sanitize_text(_extract_error_detail(response))}"
        if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            raise _TransientHttpError(problem, status, _parse_retry_after(response.headers))
        remedy = f"Check the options, and {_BASE_URL_VARIABLE} if it is set"
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            remedy = f"Check the token in {_TOKEN_VARIABLE}"
        raise InputError(problem, remedy, file=self.base_url + path)

    def _sanitize_text(self, text: str) -> str:
        """Redact, truncate and quote untrusted text for an error message."""
        return repr(" ".join(text.replace(self._token, "***").split())[:300])


def _extract_error_detail(response: httpx.Response) -> str:
    try:
        return "; ".join(message["detail"] for message in response.json()["messages"]) or response.text
    except (ValueError, LookupError, TypeError, RecursionError):
        return response.text


def _parse_retry_after(headers: httpx.Headers) -> float:
    """Return the delay in seconds that the server requests. A quota's reset time applies only if it is exhausted."""
    delays = [(headers.get("retry-after", ""), 1)]
    for period, unit, seconds_per_unit in (("daily", "hours", 3600), ("monthly", "days", 86_400)):
        if headers.get(f"x-ratelimit-{period}-remaining-requests") == "0":
            delays.append((headers.get(f"x-ratelimit-{period}-reset-{unit}", ""), seconds_per_unit))
    return max((int(text) * scale for text, scale in delays if re.fullmatch(r"[0-9]{1,9}", text)), default=0)


@contextmanager
def open_client(max_retries: int) -> Iterator[HttpClient]:
    """Yield a client for the token and base URL in the environment."""
    token = os.environ.get(_TOKEN_VARIABLE, "").strip().strip("\"'").removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", token):
        problem = f"{_TOKEN_VARIABLE} {'is not a valid token' if token else 'is not set'}"
        raise SettingError(problem, "Set it to a token from globalfishingwatch.org/our-apis/tokens")
    base_url = _read_base_url()
    headers = {"Authorization": f"Bearer {token}", "User-Agent": f"leadline/{version('leadline')}"}
    allow_proxy = base_url.host not in _LOOPBACK_HOSTS
    with httpx.Client(base_url=base_url, headers=headers, timeout=_TIMEOUT, trust_env=allow_proxy) as session:
        yield HttpClient(session, token, max_retries)


def _read_base_url() -> httpx.URL:
    try:
        url = httpx.URL(os.environ.get(_BASE_URL_VARIABLE, "").strip() or _DEFAULT_BASE_URL)
    except httpx.InvalidURL:
        url = httpx.URL()
    if not (url.host and url.scheme in ("https", "http" * (url.host in _LOOPBACK_HOSTS))):
        remedy = "Correct or unset it: the token must not be sent unencrypted"
        raise SettingError(f"{_BASE_URL_VARIABLE} is not an https URL", remedy)
    return url

"""Polite requests to a weather service: one at a time, paced, with timeouts and a few retries."""

import json
import logging
import re
import time
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from warehouse.errors import MetercastError

TIMEOUT_SECONDS = 60.0
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 2.0
# A wait of more than a minute means an hourly or daily limit, which is left to a later run.
LONGEST_WAIT_SECONDS = 65.0

# httpx logs the address of each request, and with it any API key.
logging.getLogger("httpx").addFilter(lambda record: "apikey=" not in record.getMessage())


class Client:
    """Makes the requests to one service. `secret` is blanked in whatever the service sends back."""

    def __init__(self, name: str, calls_per_minute: float, most_calls: float, secret: str = "") -> None:
        self._name = name
        self._pace = 60 / calls_per_minute
        self._most_calls = most_calls
        self._secret = secret
        self._free_at = 0.0
        self._calls = 0.0

    def get(self, url: str, parameters: dict[str, Any], *, calls: float = 1) -> Any:
        """The JSON answer. `calls` is what the service counts this request as."""
        if self._calls + calls > self._most_calls:
            raise MetercastError(
                f"{self._name}: stopped short of its hourly limit. Run `weather` again in an hour."
            )
        time.sleep(max(self._free_at - time.monotonic(), 0))
        self._calls += calls
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), stop=stop_after_attempt(ATTEMPTS), wait=_wait, reraise=True
        )
        try:
            return json.loads(self._blanked(retrying(_request, url, parameters)))
        except httpx.HTTPStatusError as error:
            answer = " ".join(self._blanked(error.response.text).split())[:200]
            raise MetercastError(f"{self._name} answered {error.response.status_code}: {answer}") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise MetercastError(f"{self._name} gave no usable answer: {self._blanked(str(error))}") from None
        finally:
            self._free_at = time.monotonic() + calls * self._pace

    def _blanked(self, text: str) -> str:
        return (
            re.sub(rf"{re.escape(self._secret)}|(?<=apikey=)[\w%.~+-]+", "***", text)
            if self._secret
            else text
        )


def _request(url: str, parameters: dict[str, Any]) -> str:
    response = httpx.get(url, params=parameters, timeout=TIMEOUT_SECONDS, headers={"User-Agent": "metercast"})
    return response.raise_for_status().text


def _asked_wait(error: BaseException | None) -> float | None:
    if not isinstance(error, httpx.HTTPStatusError):
        return None
    asked = error.response.headers.get("Retry-After", "")
    return float(asked) if asked.isdigit() else 60.0 if error.response.status_code == 429 else None


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, httpx.HTTPStatusError):
        return isinstance(error, httpx.TransportError)
    is_long = (_asked_wait(error) or 0) > LONGEST_WAIT_SECONDS or any(
        w in error.response.text for w in ("Hourly API", "Daily API")
    )
    return error.response.status_code in (429, 500, 502, 503, 504) and not is_long


def _wait(state: RetryCallState) -> float:
    asked = _asked_wait(state.outcome.exception() if state.outcome else None)
    return FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1) if asked is None else asked

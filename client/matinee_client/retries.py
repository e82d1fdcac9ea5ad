"""When to send a request again, and how long to wait before that."""

import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count

import httpx

from matinee_client.errors import ConnectionFailed, error_of
from matinee_client.steps import Send, Steps

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 60

_NEVER_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout
_REFUSED = {429}
_OUTCOME_UNKNOWN = {502, 503, 504}


def with_retries(send: Send, retries: int, is_repeatable: bool) -> Steps[httpx.Response]:
    """A request that is not repeatable is sent again only if it cannot have taken effect."""
    statuses = _REFUSED | _OUTCOME_UNKNOWN if is_repeatable else _REFUSED
    for attempt in count():
        pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE) * random.uniform(0.5, 1)
        try:
            response: httpx.Response = yield send
        except httpx.TransportError as error:
            if attempt >= retries or not (is_repeatable or isinstance(error, _NEVER_SENT)):
                raise ConnectionFailed(f"{send.request.url.netloc.decode()}: {error!r}") from error
        else:
            if response.is_success:
                break
            asked = _retry_after(response)
            if attempt >= retries or response.status_code not in statuses or asked > LONGEST_PAUSE:
                raise error_of(response)
            pause += asked
        yield pause
    return response


def _retry_after(response: httpx.Response) -> float:
    """Matinee gives seconds, and a proxy may give a date."""
    value: str = response.headers.get("retry-after", "0")
    with suppress(ValueError):
        seconds = (
            int(value)
            if value.isdigit()
            else parsedate_to_datetime(value).timestamp() - time.time()
        )
        return max(seconds, 0)
    return 0

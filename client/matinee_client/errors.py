"""An exception for each `code` that the service answers with."""

import httpx

from matinee_client.types import Job


class MatineeError(Exception):
    """Raised as it is for an answer with no known code, such as a proxy's."""

    code = "error"
    status: int | None = None
    request_id: str | None = None  # under which the service has logged the request


class ConnectionFailed(MatineeError):
    """No answer came, so a write may or may not have been stored."""

    code = "connection_failed"


class JobFailed(MatineeError):
    """The job that was waited for has failed, or was cancelled."""

    code = "job_failed"
    job: Job


class Unauthorized(MatineeError):
    code = "unauthorized"


class Forbidden(MatineeError):
    code = "forbidden"


class UnknownUser(MatineeError):
    code = "unknown_user"


class UnknownMovie(MatineeError):
    code = "unknown_movie"


class NotFound(MatineeError):
    code = "not_found"


class MethodNotAllowed(MatineeError):
    code = "method_not_allowed"


class TimedOut(MatineeError):
    code = "timed_out"


class NoRatings(MatineeError):
    code = "no_ratings"


class DamagedModel(MatineeError):
    code = "damaged_model"


class Conflict(MatineeError):
    code = "conflict"


class TooLarge(MatineeError):
    code = "too_large"


class InvalidRequest(MatineeError):
    code = "invalid_request"


class InvalidFile(MatineeError):
    code = "invalid_file"


class Overloaded(MatineeError):
    code = "overloaded"


class InternalError(MatineeError):
    code = "internal_error"


class NoModel(MatineeError):
    code = "no_model"


class Unavailable(MatineeError):
    code = "unavailable"


BY_CODE = {kind.code: kind for kind in MatineeError.__subclasses__()}


def error_of(response: httpx.Response) -> MatineeError:
    try:
        problem = response.json()
        error = BY_CODE.get(problem["code"], MatineeError)(problem["detail"])
        error.code = problem["code"]
    except (LookupError, TypeError, ValueError):
        error = MatineeError(f"HTTP {response.status_code}: {response.text[:200]}")
    error.status, error.request_id = response.status_code, response.headers.get("x-request-id")
    return error

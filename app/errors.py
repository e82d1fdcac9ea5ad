"""The errors that users see: a sentence for people and a stable code for programs."""


class MatineeError(Exception):
    code = "error"


class InvalidRequest(MatineeError):
    code = "invalid_request"


class InvalidFile(MatineeError):
    code = "invalid_file"
    reading: object = None  # as much of the file as was understood


class TooLarge(MatineeError):
    code = "too_large"


class TimedOut(MatineeError):
    code = "timed_out"


class UnknownUser(MatineeError):
    code = "unknown_user"


class UnknownMovie(MatineeError):
    code = "unknown_movie"


class NotFound(MatineeError):
    code = "not_found"


class Conflict(MatineeError):
    code = "conflict"


class NoRatings(MatineeError):
    code = "no_ratings"


class NoModel(MatineeError):
    code = "no_model"


class TrainingFailed(MatineeError):
    code = "training_failed"


class DamagedModel(MatineeError):
    code = "damaged_model"


class Unauthorized(MatineeError):
    code = "unauthorized"


class Forbidden(MatineeError):
    code = "forbidden"


class Overloaded(MatineeError):
    code = "overloaded"


class Unavailable(MatineeError):
    code = "unavailable"


class WrongModelStore(Unavailable):
    """The settings name a place that does not hold this database's models."""

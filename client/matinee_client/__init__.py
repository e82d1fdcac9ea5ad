"""A client for Matinee, the self-hosted recommendation service."""

from matinee_client import errors, types
from matinee_client.clients import AsyncMatinee, Matinee
from matinee_client.errors import MatineeError

__all__ = ["AsyncMatinee", "Matinee", "MatineeError", "errors", "types"]

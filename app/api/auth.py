"""Keys and roles.

A route needs the admin key unless it is opened to others, as in `dependencies=[APPLICATION]`.
The middleware asks `needed_role` of every route, so that none can be left open by an omission.
"""

import hashlib
import hmac
from dataclasses import dataclass
from enum import IntEnum

from fastapi import Depends, Request
from fastapi.routing import RouteContext

from app.errors import Forbidden, Unauthorized
from app.settings import Settings, split_keys

# FastAPI adds these routes itself, so they cannot declare that they are open.
_DOCUMENTATION = {"/docs", "/docs/oauth2-redirect", "/openapi.json", "/static-offline-docs"}


class Role(IntEnum):
    ANYONE = 0
    APPLICATION = 1
    ADMIN = 2


class Keys:
    def __init__(self, settings: Settings) -> None:
        roles = {Role.ADMIN: settings.api_key, Role.APPLICATION: settings.app_key}
        self._digests = [
            (_digest(key.encode()), role)
            for role, keys in roles.items()
            for key in split_keys(keys)
        ]
        self.required = bool(self._digests)

    def role_of(self, key: bytes) -> Role:
        """Compares in constant time. Where no key is set, every caller is an admin."""
        if not self.required:
            return Role.ADMIN
        given, role = _digest(key), Role.ANYONE
        for digest, its_role in self._digests:
            if hmac.compare_digest(given, digest):
                role = its_role
        return role


@dataclass(frozen=True)
class Allow:
    """The dependency that opens a route to this role and those above it."""

    role: Role

    async def __call__(self, request: Request) -> None:
        require(request.state.role, self.role)


ANYONE = Depends(Allow(Role.ANYONE))
APPLICATION = Depends(Allow(Role.APPLICATION))


def needed_role(route: RouteContext) -> Role:
    if route.path in _DOCUMENTATION:
        return Role.ANYONE
    calls = [each.dependency for each in getattr(route, "dependencies", [])]
    return max((call.role for call in calls if isinstance(call, Allow)), default=Role.ADMIN)


def require(role: Role, needed: Role) -> None:
    if role >= needed:
        return
    if role is Role.ANYONE:
        raise Unauthorized("Send a valid key in the header `Authorization: Bearer KEY`.")
    raise Forbidden("This needs the admin key, MATINEE_API_KEY.")


def _digest(key: bytes) -> bytes:
    """Digests all have one length, so comparing them does not give away the key's length."""
    return hashlib.blake2s(key).digest()

"""The cookie that says a browser has shown the admin key.

It is a random name and a timestamp, signed with that key. So every process can check it from
memory, and it stops working when the key is rotated out. Only sessions that were ended early are
stored, until they would have run out.
"""

import hashlib
import secrets

from itsdangerous import TimestampSigner

from app.services.replica.follower import Replica
from app.settings import Settings, split_keys
from app.storage.state import State

SESSION_SECONDS = 12 * 3_600


class Sessions:
    def __init__(self, settings: Settings, state: State) -> None:
        self._keys = split_keys(settings.api_key)
        self._salt = f"dashboard {state.store_id}"
        self._ended = state.ended_sessions
        # Ports share their cookies, so two services on one host need two names.
        self.cookie = f"matinee-{hashlib.sha256(state.store_id.encode()).hexdigest()[:8]}"

    def begin(self, key: str) -> str:
        return self._signer(key).sign(secrets.token_hex(8)).decode()

    def holds(self, token: str) -> bool:
        is_signed = any(self._signer(key).validate(token, SESSION_SECONDS) for key in self._keys)
        return is_signed and _name(token) not in self._ended

    def _signer(self, key: str) -> TimestampSigner:
        return TimestampSigner(key, self._salt, digest_method=hashlib.sha256)


def end_session(replica: Replica, token: str) -> None:
    """Have every process refuse this token, and any copy of it."""
    with replica.write() as transaction:
        state = transaction.state
        kept = {name: until for name, until in state.ended_sessions.items() if until > state.clock}
        state.ended_sessions = kept | {_name(token): state.deadline(SESSION_SECONDS)}


def _name(token: str) -> str:
    return token.partition(".")[0]

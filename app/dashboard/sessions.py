"""The cookie that says a browser has shown the admin key.

It is a timestamp signed with that key. So every process can check it with nothing stored, and it
stops working when the key is rotated out.
"""

import hashlib

from itsdangerous import TimestampSigner

from app.settings import Settings, split_keys

SESSION_SECONDS = 12 * 3_600


class Sessions:
    def __init__(self, settings: Settings, store_id: str) -> None:
        self._keys = split_keys(settings.api_key)
        self._salt = f"dashboard {store_id}"
        # Ports share their cookies, so two services on one host need two names.
        self.cookie = f"matinee-{hashlib.sha256(store_id.encode()).hexdigest()[:8]}"

    def begin(self, key: str) -> str:
        return self._signer(key).sign("admin").decode()

    def holds(self, token: str) -> bool:
        return any(self._signer(key).validate(token, SESSION_SECONDS) for key in self._keys)

    def _signer(self, key: str) -> TimestampSigner:
        return TimestampSigner(key, self._salt, digest_method=hashlib.sha256)

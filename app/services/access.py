"""Where a service with no key may listen."""

from ipaddress import ip_address

from app.errors import InvalidRequest
from app.settings import Settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refuse_to_listen_unguarded(settings: Settings) -> None:
    if not settings.api_key and not is_loopback(settings.host):
        raise InvalidRequest(
            f"Listening on {settings.host} would let anyone read and change your ratings."
            " Set a key first, and send it as a Bearer token:\n  export MATINEE_API_KEY="
            "$(python3 -c 'import secrets; print(secrets.token_urlsafe())')"
        )

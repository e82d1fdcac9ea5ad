"""Telling this service's own pages from those of other sites, by headers that no page can forge."""

from functools import lru_cache
from ipaddress import ip_address
from typing import TypeAlias
from urllib.parse import urlsplit

from app.errors import Forbidden

Headers: TypeAlias = dict[bytes, bytes]


def fetch_site(headers: Headers, trust_proxy: bool) -> bytes:
    """The request's `Sec-Fetch-Site`: same-origin, same-site, cross-site, or none if no page's.

    Browsers send that header only over HTTPS and to localhost, so `Origin` is compared with the
    host as well. Behind a proxy the host may be rewritten, and the browser's own word comes first.
    """
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if origin is None or (site and trust_proxy):
        return site or b"none"
    forwarded = trust_proxy and headers.get(b"x-forwarded-host", b"").partition(b",")[0]
    is_own = origin.partition(b"://")[2] in (headers.get(b"host"), forwarded or None)
    return (site or b"same-origin") if is_own else b"cross-site"


def refuse_other_sites(headers: Headers) -> None:
    """With no key set, another site's page must not use the browser's access to localhost.

    The check of `Host` stops DNS rebinding. A plain link from another site may be followed.
    """
    if not _names_loopback(headers.get(b"host", b"localhost")):
        raise Forbidden("With no key set, only localhost is answered. Set MATINEE_API_KEY.")
    if fetch_site(headers, trust_proxy=False).endswith(b"-site"):
        is_link = headers.get(b"sec-fetch-dest") == b"document" and b"origin" not in headers
        if not is_link:
            raise Forbidden("A page on another origin may not call this service.")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@lru_cache(64)
def _names_loopback(host_and_port: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_and_port.decode('latin-1')}").hostname or "")
    except ValueError:
        return False

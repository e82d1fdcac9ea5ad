"""A PostgreSQL URL as libpq's parameters."""

import re
from urllib.parse import parse_qsl, unquote

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from app.errors import InvalidRequest

# libpq ends the password at the first `@` or `/`, and its errors then quote the rest as a host.
# Here it runs to the last `@` before the options.
_URL = re.compile(
    r"postgres(ql)?(\+\w+)?://"
    r"((?P<user>[^:/?]*)(:(?P<password>((?!\?[a-z_]+=).)*))?@)?"
    r"(?P<place>[^?@]*)(\?(?P<options>.*))?",
    re.DOTALL,
)


def parameters_of(url: str) -> dict[str, str]:
    """No error quotes the URL, since any part of one that is malformed may be a password."""
    try:
        if not (parts := _URL.fullmatch(url)):
            raise ValueError
        given = {name: unquote(parts[name]) for name in ("user", "password") if parts[name]}
        given |= parse_qsl(parts["options"] or "", strict_parsing=True)
        found = conninfo_to_dict(f"postgresql://{parts['place']}", **given)
        if not re.fullmatch(r"[\d,]*", str(found.get("port", ""))):
            raise ValueError
    except (ProgrammingError, ValueError):
        raise InvalidRequest(
            "The database URL must look like postgresql://user:password@host:port/name, with any"
            " further hosts after commas, and any of libpq's options after a question mark."
        ) from None
    return {name: str(value) for name, value in found.items()}

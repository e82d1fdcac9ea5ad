"""What every page of one process shares: the settings, the templates and the static files."""

import hashlib
from importlib.resources import files

from fastapi import Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from app.dashboard import widgets
from app.errors import NotFound
from app.reports import formatting
from app.settings import Settings

_STATIC = {"style.css": "text/css", "script.js": "text/javascript", "icon.svg": "image/svg+xml"}


class Site:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        folder = files("app.dashboard") / "static"
        self._static = {name: (folder / name).read_bytes() for name in _STATIC}
        self.templates = Environment(
            loader=PackageLoader("app.dashboard"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.templates.filters |= formatting.FILTERS
        self.templates.globals |= {
            "widgets": widgets,
            # In the address of each static file, so that a browser may keep it for good.
            "static_version": hashlib.sha256(b"".join(self._static.values())).hexdigest()[:12],
        }

    def static_file(self, name: str) -> Response:
        if name not in self._static:
            raise NotFound("The dashboard has no such file.")
        headers = {"Cache-Control": "max-age=31536000, immutable"}
        return Response(self._static[name], headers=headers, media_type=_STATIC[name])

"""The dashboard in a thread, and a proxy to put in front of it."""

import html
import re
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

from fastapi.routing import iter_route_contexts

from app.api.application import create_app
from app.dashboard.application import add_dashboard
from app.settings import Settings
from harness.servers import Api, two_camps

KEY, APP_KEY = "admin-key-for-the-tests", "app-key-for-the-tests"
QUICK = {"factors": 2, "epochs": 20}


class Dashboard(Api):
    """`get` and `submit` go as a browser's would: with its cookies, and no Authorization."""

    def __init__(self, data_dir, **settings):
        settings = Settings(data_dir=data_dir, **settings)
        app = add_dashboard(create_app(settings))
        super().__init__(settings, lambda _: app)
        self.routes = list(iter_route_contexts(app.routes))
        self.runtime = self._server.lifespan.state["runtime"]

    def fill(self, *more, stars=True):
        """Two camps of users, titles such as "Even 4" and "Odd 5", and a model.

        Without `stars`, each user has bought what they would have rated highly.
        """
        rows = [f"m{n},{'Odd' if n % 2 else 'Even'} {n},Drama\n" for n in range(30)]
        self.post("/import/movies", content="movie,title,genres\n" + "".join(rows))
        if stars:
            self.rate(*two_camps(), *more)
        else:
            liked = [each for each in two_camps() if each["rating"] >= 4]
            self.act(*((each["user"], each["movie"], "purchase") for each in liked), *more)
        assert self.retrain(**QUICK)["status"] == "succeeded"
        return self

    def visit(self, path, **query):
        return self._as_browser(self.build_request("GET", path, params=query or None))

    def submit(self, path, headers=None, **fields):
        headers = {"Origin": self.url} if headers is None else headers
        return self._as_browser(self.build_request("POST", path, data=fields, headers=headers))

    def _as_browser(self, request):
        request.headers.pop("Authorization", None)
        return self.send(request)


def words(response):
    """The text of a page."""
    assert response.headers["content-type"].startswith("text/html"), response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


@contextmanager
def http_server(handler):
    """Yields the address of a server on loopback that gives each request to `handler`."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_POST = handler

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def proxy(prefix, *services):
    """Strips `prefix`, rewrites Host, and sends requests to each service in turn."""
    turns = cycle(services)

    def forward(request):
        if not request.path.startswith(f"{prefix}/"):
            return request.send_error(404)
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        headers = dict(request.headers)
        headers["X-Forwarded-Host"] = headers.pop("Host")
        upstream = HTTPConnection(next(turns).url.removeprefix("http://"))
        upstream.request(request.command, request.path.removeprefix(prefix), body, headers)
        response = upstream.getresponse()
        request.send_response_only(response.status)
        for header in response.getheaders():
            request.send_header(*header)
        request.end_headers()
        request.wfile.write(response.read())
        return upstream.close()

    return http_server(forward)

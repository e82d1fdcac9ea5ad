"""Reading pages without a browser."""

import html
import re

from tests.dashboard.serving import words

PAGES = [
    *("/", "/ui/try", "/ui/users", "/ui/movies", "/ui/results", "/ui/models", "/ui/import"),
    *("/ui/user?id=u0&q=m0", "/ui/movie?id=m0", "/ui/try?rated=4:m0&q=m0"),
    "/ui/try?rated=like:m0&rated=dismiss:m1",
]


def statuses(dashboard):
    responses = {path: dashboard.visit(path) for path in PAGES}
    assert all(map(words, responses.values()))
    return {path: page.status_code for path, page in responses.items() if not page.is_success}


def found(pattern, response):
    return [html.unescape(each) for each in re.findall(pattern, response.text, re.DOTALL)]


def bars(response):
    return dict(title.split(": ") for title in found(r"<title>([^<]*)</title></rect>", response))


def upload(dashboard, text, **query):
    headers = {"Origin": dashboard.url}
    return words(dashboard.post("/ui/import", params=query, content=text, headers=headers))

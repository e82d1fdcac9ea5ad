import time
from dataclasses import replace

from app.dashboard.sessions import SESSION_SECONDS, Sessions
from app.settings import Settings
from harness.servers import eventually
from tests.dashboard.serving import APP_KEY, KEY, Dashboard, words

PUBLIC = {"GET /ui/sign-in", "POST /ui/sign-in", "POST /ui/sign-out", "GET /ui/static/{name}"}


def dashboard_calls(dashboard):
    return [
        (method, route.path)
        for route in dashboard.routes
        if route.path == "/" or route.path.startswith("/ui/")
        for method in route.methods
    ]


def test_every_page_but_the_way_in_needs_a_session(locked):
    private = [call for call in dashboard_calls(locked) if " ".join(call) not in PUBLIC]
    assert len(private) > 10
    for method, path in private:
        response = locked.visit(path) if method == "GET" else locked.submit(path)
        assert response.status_code == 303, path
        assert response.headers["location"].startswith("/ui/sign-in?")
    as_application = locked.get("/", headers={"Authorization": f"Bearer {APP_KEY}"})
    assert as_application.status_code == 303


def test_only_the_admin_key_signs_in(locked):
    for key in APP_KEY, "", KEY[:-1], "clé":
        assert locked.submit("/ui/sign-in", key=key).status_code == 403
    assert not locked.cookies


def test_the_cookie_hides_the_key_and_opens_the_dashboard_alone(locked):
    cookie = locked.submit("/ui/sign-in", key=KEY).headers["set-cookie"]
    assert KEY not in cookie
    assert {"HttpOnly", "SameSite=lax", "Max-Age=43200"} <= set(cookie.split("; "))
    assert "Secure" not in cookie
    assert locked.visit("/").status_code == 200
    assert locked.visit("/stats").status_code == 401
    (token,) = locked.cookies.values()
    assert locked.get("/stats", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_the_cookie_is_secure_where_the_browser_is_on_https(locked):
    headers = {"Origin": "https://films.example", "Sec-Fetch-Site": "same-origin"}
    assert "Secure" in locked.submit("/ui/sign-in", headers, key=KEY).headers["set-cookie"]


def test_a_session_lasts_through_a_rotation_until_its_key_is_gone(locked, tmp_path):
    url = locked.store.settings.database_url
    locked.submit("/ui/sign-in", key=KEY)
    for keys, status in (f"next-key-for-the-tests,{KEY}", 200), ("next-key-for-the-tests", 303):
        with Dashboard(tmp_path, database_url=url, api_key=keys) as restarted:
            restarted.cookies = locked.cookies
            assert restarted.visit("/").status_code == status


def test_signing_out_ends_that_session_in_every_process_and_no_other(locked, tmp_path):
    def signed_in():
        locked.cookies.clear()
        locked.submit("/ui/sign-in", key=KEY)
        return dict(locked.cookies)

    def opens(dashboard, cookies):
        dashboard.cookies = cookies
        return dashboard.visit("/ui/users").status_code == 200

    with Dashboard(tmp_path, database_url=locked.store.settings.database_url, api_key=KEY) as other:
        colleague, copied = signed_in(), signed_in()
        assert opens(other, copied)
        locked.submit("/ui/sign-out")
        assert not opens(locked, copied)
        eventually(lambda: not opens(other, copied))
        assert opens(other, colleague)


def test_a_session_expires_and_cannot_be_stretched_or_moved(store, monkeypatch):
    settings, state = Settings(api_key=KEY), store.database.state()
    sessions = Sessions(settings, state)
    token, long_ago = sessions.begin(KEY), time.time() - SESSION_SECONDS - 2
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: long_ago)
        expired = sessions.begin(KEY)
    stretched = f"{token.rpartition('.')[0]}.{expired.rpartition('.')[2]}"
    assert sessions.holds(token)
    assert not any(map(sessions.holds, [expired, stretched, "", ".", "é.é", "9" * 5_000]))
    assert not Sessions(settings, replace(state, store_id="another")).holds(token)


def test_signing_in_leads_nowhere_but_to_the_dashboard(locked):
    for wanted in "//films.example", "https://films.example", "/\\films.example", "/export/ratings":
        assert locked.submit("/ui/sign-in", key=KEY, next=wanted).headers["location"] == "/"
    wanted = "/ui/user?id=a%2Fb"
    assert locked.submit("/ui/sign-in", key=KEY, next=wanted).headers["location"] == wanted


def test_no_form_is_taken_from_another_origin(locked):
    locked.submit("/ui/sign-in", key=KEY)
    strangers = [
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": locked.url.replace("//", "//sibling.")},
        {"Origin": locked.url, "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ]
    forms = [path for method, path in dashboard_calls(locked) if method == "POST"]
    assert len(forms) >= 6
    for path in forms:
        for headers in strangers:
            response = locked.submit(path, headers, key=KEY)
            assert "not sent from the dashboard's own pages" in words(response), (path, headers)
    by_proxy = {"Origin": "http://films.example", "X-Forwarded-Host": "films.example"}
    assert locked.submit("/ui/sign-out", by_proxy).status_code == 303


def test_pages_forbid_framing_and_outside_content(empty):
    for path in "/", "/ui/nowhere":
        headers = empty.visit(path).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert headers["cache-control"] == "no-store"


def test_the_api_is_left_as_it_was(empty):
    assert not [path for path in empty.read("/openapi.json")["paths"] if path[:3] in ("/", "/ui")]
    assert empty.get("/nowhere").json()["code"] == "not_found"

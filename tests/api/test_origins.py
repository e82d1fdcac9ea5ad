import pytest


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8000"},
        {"Host": "localhost.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_with_no_key_another_sites_page_can_neither_read_nor_write(trained, headers):
    rating = {"user": 1, "movie": 1, "rating": 1}
    assert trained.get("/ratings", headers=headers).status_code == 403
    assert trained.post("/ratings", json=rating, headers=headers).status_code == 403


def test_with_no_key_its_own_pages_and_links_to_them_work(trained):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    for headers in {"Origin": trained.url}, {"Host": "localhost:1"}, {"Host": "[::1]:1"}, link:
        assert trained.get("/stats", headers=headers).status_code == 200

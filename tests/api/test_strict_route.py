import pytest


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/predict?fallback=true", {"pairs": [], "fallback": False}),
        ("/recommend?exclude=m1", {"user": "u0", "exclude": ["m2"]}),
    ],
)
def test_an_option_cannot_differ_between_query_and_body(trained, path, body):
    assert "not both" in trained.post(path, json=body).json()["detail"]
    assert trained.post(path, json=dict([next(iter(body.items()))])).is_success


def test_an_unknown_parameter_is_answered_with_those_that_exist(trained):
    assert "limit, cursor" in trained.get("/ratings?offset=10").json()["detail"]


def test_every_call_that_takes_parameters_refuses_an_unknown_one(trained):
    calls = [
        (method, path.replace("{id}", "1"))
        for path, methods in trained.read("/openapi.json")["paths"].items()
        for method, operation in methods.items()
        if any(parameter["in"] == "query" for parameter in operation.get("parameters", []))
    ]
    assert len(calls) > 10
    for method, path in calls:
        body = '{"user": "u0"}' if method == "post" else None
        response = trained.request(method, path, params={"misspelt": 1}, content=body)
        assert response.json()["detail"].startswith("misspelt: "), (method, path)


@pytest.mark.parametrize("kind", ["", "text/plain", "application/x-www-form-urlencoded"])
def test_a_body_is_json_whatever_its_content_type(trained, kind):
    headers = {"Content-Type": kind} if kind else {}
    assert trained.put("/movies/m1", content='{"hidden": false}', headers=headers).is_success
    assert trained.post("/recommend", content='{"user": "u0"}', headers=headers).is_success

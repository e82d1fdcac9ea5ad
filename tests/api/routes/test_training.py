import pytest

from harness.servers import two_camps
from tests.api.problems import code


@pytest.mark.both_databases
def test_a_rollback_undoes_neither_hiding_nor_deletion(api):
    api.rate(*two_camps())
    old = api.retrain()["model"]
    best = api.listed(user="u0")[0]
    api.put(f"/movies/{best}", json={"hidden": True})
    assert api.delete("/users/u1").status_code == 204
    api.retrain()
    assert api.post(f"/models/{old}/activate").json()["active"]
    assert api.read("/predict", user="u0", movie=best)["model"] == old
    assert best not in api.listed(user="u0", n=100)
    assert code(api.get("/recommend?user=u1")) == (404, "unknown_user")

    api.rate(("u1", "m2", 5), ("stranger", "m2", 5))
    assert api.listed(user="u1") == api.listed(user="stranger")

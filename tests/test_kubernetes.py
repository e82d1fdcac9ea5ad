"""The manifests against the program that they run."""

import re
from pathlib import Path

import yaml

from app.cli.main import matinee
from app.cli.processes import GRACE_SECONDS
from app.settings import Settings
from harness.servers import Api, two_camps

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "deploy" / "kubernetes"


def pod_in(name):
    return next(yaml.safe_load_all((FOLDER / name).read_text()))["spec"]["template"]["spec"]


[API], [WORKER] = pod_in("api.yaml")["containers"], pod_in("worker.yaml")["containers"]
EVERY_POD = pod_in("every-pod.yaml")


def test_their_commands_and_variables_exist():
    for name, *flags in API["args"], WORKER["args"]:
        assert matinee.commands[name].make_context(name, flags).args == []
    files = [*FOLDER.iterdir(), ROOT / "docs" / "kubernetes.md"]
    named = {name for file in files for name in re.findall(r"MATINEE_(\w+)", file.read_text())}
    assert "DATABASE_URL" in named
    assert named <= {name.upper() for name in Settings.model_fields}


def test_they_fit_the_image_and_leave_time_to_stop():
    image = (ROOT / "Dockerfile").read_text()
    assert f"USER {EVERY_POD['securityContext']['runAsUser']}\n" in image
    mounts = tuple(mount["mountPath"] for mount in EVERY_POD["containers"][0]["volumeMounts"])
    assert re.search(r"NUMBA_CACHE_DIR=(\S+)", image)[1].startswith(mounts)
    assert API["ports"][0]["containerPort"] == Settings().port
    draining = API["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert EVERY_POD["terminationGracePeriodSeconds"] > draining + GRACE_SECONDS + 5


def test_a_pod_is_ready_unless_there_is_a_model_that_it_cannot_serve(tmp_path):
    def probed(api):
        del api.headers["Authorization"]
        paths = (
            API[f"{name}Probe"]["httpGet"]["path"] for name in ("startup", "liveness", "readiness")
        )
        return [api.get(path).status_code for path in paths]

    settings = Settings(data_dir=tmp_path, api_key="key")
    with Api(settings) as api:
        assert probed(api) == [200, 200, 200]
        assert api.get("/ready").status_code == 503
    with Api(settings) as api:
        api.rate(*two_camps())
        api.retrain(trainer="sgd")
        assert probed(api) == [200, 200, 200]
    with Api(settings.model_copy(update={"model_store": str(tmp_path / "wrong")})) as api:
        assert probed(api) == [200, 200, 503]

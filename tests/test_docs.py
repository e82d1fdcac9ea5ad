import json
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from app.api.application import create_app
from app.cli.main import matinee
from app.engine.rating.trainers.settings import TrainSettings
from app.files.options import ReadOptions
from app.settings import Settings
from harness.servers import MATINEE, Server

ROOT = Path(__file__).parents[1]
DESCRIPTION = create_app(Settings()).openapi()
OPERATIONS = [
    (method.upper(), path, operation)
    for path, methods in DESCRIPTION["paths"].items()
    for method, operation in methods.items()
]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings.md", [f"`MATINEE_{name.upper()}`" for name in Settings.model_fields]),
        ("settings.md", [f"`matinee {name}`" for name in matinee.commands]),
        ("api.md", [f"`{method} {path}`" for method, path, _ in OPERATIONS]),
        ("training.md", [f"`{name}`" for name in TrainSettings.model_fields]),
        ("files.md", [f"--{name.replace('_', '-')}" for name in ReadOptions.model_fields]),
    ],
)
def test_every_setting_and_route_is_documented(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if name not in text] == []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    own = {"MATINEE_DATABASE_URL": f"sqlite:///{folder}/own.db"}
    server = Server("serve", "--demo", folder=folder, environment=own)
    try:
        yield server.until("/ready")
        assert not (folder / "own.db").exists()
    finally:
        server.kill_all()


def test_the_readmes_tour_and_then_every_example_of_the_description(demo):
    answers = []
    for line in re.findall(r"^curl .*", (ROOT / "README.md").read_text(), re.MULTILINE):
        if "/jobs/" in line:
            demo.outcome(answers[-1]["id"])
        command = shlex.split(line.replace("localhost:8000", demo.url))
        answers.append(json.loads(subprocess.check_output([*command, "-s", "--noproxy", "*"])))
    prediction, top, cold, receipt, folded, _, played, _, job, trained = answers
    assert prediction["title"] == "New Year's Eve (2011)"
    assert 0.5 <= prediction["rating"] <= 5
    assert [bool(item["because"]) for item in top["items"]] == [True] * 5
    assert (cold["code"], receipt["stored"], folded["source"]) == ("unknown_user", 2, "fold_in")
    assert (job["status"], trained["source"], trained["model"]) == ("succeeded", "model", 2)
    assert "play" in {cause["type"] for item in played["items"] for cause in item["because"]}
    assert "GroupLens" in demo.output

    for method, path, operation in OPERATIONS:
        assert operation["summary"]
        assert "403" in operation["responses"]
        for request in example_requests(path, operation):
            response = demo.request(method, **request)
            assert response.is_success, (method, path, response.text)


def example_requests(path, operation):
    """As /docs sends them: every field that has an example or a default is filled in."""
    given = {"path": {}, "query": {}}
    for parameter in operation.get("parameters", []):
        examples = parameter["schema"].get("examples")
        assert examples or not parameter.get("required"), (path, parameter["name"])
        value = examples[0] if examples else parameter["schema"].get("default")
        if value not in (None, ""):
            given[parameter["in"]][parameter["name"]] = value
    request = {"url": path.format(**given["path"]), "params": given["query"]}
    if "requestBody" not in operation:
        return [request]
    content = next(iter(operation["requestBody"]["content"].values()))
    if "example" in content:
        return [request | {"content": content["example"]}]
    named = [example["value"] for example in content.get("examples", {}).values()]
    return [request | {"json": body} for body in named or content["schema"]["examples"]]


def test_the_site_that_the_docs_build_keeps_its_rules(demo):
    page, site = (ROOT / "docs" / "site.md").read_text(), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code.replace('"http://127.0.0.1:8000"', f"{demo.url!r}, trust_env=False"), site)
    rows = [*site["home"].values(), site["together"], site["more_like_this"], site["for_a_guest"]]
    assert all("Children" in item["genres"] for row in rows for item in row["items"])
    assert [len(row["items"]) for row in rows[:4]] == [1, 5, 5, 5]
    assert all(row["items"] for row in rows)
    shown = [item["movie"] for row in site["home"].values() for item in row["items"]]
    assert (shown[0], len(set(shown))) == ("toy-story-9", len(shown))
    assert (len(site["questions"]["items"]), len(site["fans"])) == (10, 20)

    command = shlex.split(re.search(r"```sh\nmatinee (.*)", page)[1])
    subprocess.run([MATINEE, *command], cwd=demo.folder, check=True)
    mail = pd.read_csv(demo.folder / "mail.csv")
    assert (mail["rank"].max(), set(mail["attributes.price"])) == (3, {3.99})
    assert mail["because_titles"].notna().mean() > 0.5

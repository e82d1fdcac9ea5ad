"""The service as tests meet it: over real sockets, in a thread or as the real command."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import uvicorn
from pydantic import SecretStr

from app.api.application import create_app
from app.services.store import Store
from app.services.worker.loop import Worker
from app.settings import split_keys
from harness.postgres import free_port

MATINEE = Path(sys.executable).with_name("matinee")


def eventually(condition, seconds=120):
    """The first true result of `condition`. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)


def environment_of(settings):
    """The variables from which another process gets these same settings."""
    values = {
        name: value.get_secret_value() if isinstance(value, SecretStr) else value
        for name, value in settings or ()
    }
    return {
        f"MATINEE_{name.upper()}": "" if value is None else str(value)
        for name, value in values.items()
    }


def matinee(*arguments, settings=None, **options):
    """Run a command to its end."""
    environment = os.environ | environment_of(settings)
    command = [MATINEE, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, **options)


def two_camps(users=40, movies=30, seed=0):
    """Ratings in which even users love even movies and odd users odd ones; a third are missing."""
    random = np.random.default_rng(seed)
    return [
        {"user": f"u{user}", "movie": f"m{movie}", "rating": stars + float(random.integers(2))}
        for user in range(users)
        for movie in range(movies)
        if random.random() < (0.85 if (user - movie) % 2 == 0 else 0.4)
        for stars in [4 if (user - movie) % 2 == 0 else 1]
    ]


def as_csv(ratings):
    lines = [f"{each['user']},{each['movie']},{each['rating']}\n" for each in ratings]
    return "user,movie,rating\n" + "".join(lines)


class Client(httpx.Client):
    def __init__(self, port, settings=None):
        keys = split_keys(settings.api_key) if settings else []
        headers = {"Authorization": f"Bearer {keys[0]}"} if keys else {}
        self.url = f"http://127.0.0.1:{port}"
        # Plain HTTP needs no certificates, which are slow to load.
        super().__init__(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )

    def read(self, path, **parameters):
        response = self.get(path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    def rate(self, *ratings):
        """Post ratings, each a dict or (user, movie, rating) with an optional timestamp."""
        names = ("user", "movie", "rating", "timestamp")
        body = [r if isinstance(r, dict) else dict(zip(names, r, strict=False)) for r in ratings]
        response = self.post("/ratings", json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def act(self, *events):
        """Post events, each (user, movie, type) with an optional timestamp and count."""
        names = ("user", "movie", "type", "timestamp", "count")
        response = self.post("/events", json=[dict(zip(names, e, strict=False)) for e in events])
        assert response.status_code == 201, response.text
        return response.json()

    def listed(self, path="/recommend", **parameters):
        return [item["movie"] for item in self.read(path, **parameters)["items"]]

    def ask_retrain(self, **settings):
        response = self.post("/retrain", json=settings)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def outcome(self, job_id):
        eventually(lambda: self.read(f"/jobs/{job_id}")["finished_at"])
        return self.read(f"/jobs/{job_id}")

    def retrain(self, **settings):
        return self.outcome(self.ask_retrain(**settings))


class Api(Client):
    """The application in a thread. Its worker moves only when the test steps it."""

    def __init__(self, settings, build=create_app):
        port = free_port()
        super().__init__(port, settings)
        config = uvicorn.Config(
            build(settings), port=port, root_path=settings.root_path, log_config=None, lifespan="on"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started or not self._thread.is_alive())
        self.store = Store(settings)
        self.worker = Worker(self.store)

    def outcome(self, job_id):
        self.worker.run_until_ended(job_id)
        return self.read(f"/jobs/{job_id}")

    def __exit__(self, *error):
        super().__exit__(*error)
        self._server.should_exit = True
        self._thread.join()
        self.store.database.close()


class Server(Client):
    """`matinee serve` or `matinee worker` as a real process, with its output in a file."""

    def __init__(self, *arguments, folder, settings=None, environment=None):
        port = free_port()
        super().__init__(port, settings)
        given = environment_of(settings) | (environment or {})
        self.folder, self._log = Path(folder), Path(folder, f"output-{port}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [MATINEE, *map(str, arguments)],
                cwd=folder,
                env=os.environ | given | {"MATINEE_PORT": str(port)},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def until(self, path):
        """Wait for a 200 from /health or /ready."""

        def answers():
            assert self.process.poll() is None, self.output
            return self.get(path).status_code == 200

        eventually(answers)
        return self

    def family(self):
        """Every living process that this one started, itself included."""
        members = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(process.pid) == self.process.pid and process.status() != "zombie":
                    members.append(process)
        return members

    def children(self, name):
        """The living processes that `serve` started under this name: "API" or "worker"."""
        started = re.findall(rf"Started the {name}, process (\d+)", self.output)
        return [process for process in self.family() if str(process.pid) in started]

    def child(self, name):
        return eventually(lambda: self.children(name))[0]

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def kill_all(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.close()

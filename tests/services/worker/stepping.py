"""Moving the worker by one step."""

from app.services.store import Store
from app.services.worker.loop import Worker


def jobs_after_step(api, **settings):
    with Store(api.store.settings.model_copy(update=settings)) as store:
        Worker(store).step()
    listed = api.read("/jobs")["items"]
    for job in listed[:1]:
        api.read(f"/jobs/{job['id']}")  # which answers only once the API serves its model
    return listed


def change(api, count):
    api.rate(*[(f"extra{index}", "m1", 4) for index in range(count)])

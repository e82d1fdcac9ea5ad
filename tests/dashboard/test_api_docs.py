"""`/docs` in a browser. `tests/test_docs.py` sends the same examples without one."""

import pytest
from playwright.sync_api import expect


@pytest.mark.timeout(600)
def test_every_example_answers_as_the_page_sends_it(launch, page, long):
    if not long:
        pytest.skip("this trains on the demo and clicks through every route; run with --long")
    demo = launch("serve", "--demo").until("/ready")
    page.goto(f"{demo.url}/docs")
    calls = page.locator(".opblock")
    expect(calls).to_have_count(sum(map(len, demo.read("/openapi.json")["paths"].values())))
    refused = []
    # A purge removes the model that other examples name.
    for call in sorted(calls.all(), key=lambda call: call.get_attribute("id").endswith("purge")):
        call.locator(".opblock-summary-control").click()
        execute = call.get_by_role("button", name="Execute")
        execute.wait_for()
        choice = call.locator(".opblock-section-request-body .examples-select-element")
        for index in range(choice.locator("option").count() or 1):
            if index:
                choice.select_option(index=index)
            with page.expect_response(lambda one: one.request.resource_type == "fetch") as sent:
                execute.click()
            if not sent.value.ok:
                refused.append((sent.value.request.method, sent.value.url, sent.value.text()))
        call.locator(".opblock-summary-control").click()
    assert refused == []

from harness.month import replay


def test_a_month_in_fast_forward_gives_no_error(settings, tmp_path):
    url = settings.database_url and settings.database_url.get_secret_value()
    jobs = replay(tmp_path, users=500, seconds=6, database_url=url)
    assert jobs[True, "succeeded"] >= 1
    assert not any(status == "failed" for _, status in jobs)

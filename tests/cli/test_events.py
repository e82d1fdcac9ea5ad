from app.settings import Settings
from harness.load import all_events
from harness.servers import as_csv, matinee, two_camps


def test_serve_seeds_both_kinds_and_the_export_moves_to_another_store(launch, tmp_path):
    (tmp_path / "stars.csv").write_text(as_csv(two_camps()).replace("rating", "Note", 1))
    (tmp_path / "log.csv").write_text("user,item,event,time\nv,m1,4,1e9\nv,m2,click,1e9\n")
    files = "--ratings", "stars.csv", "--columns", "rating=Note", "--events", "log.csv"
    server = launch("serve", "--no-worker", *files, "--types", "4=purchase").until("/health")
    assert all_events(server) == ["v,m1,purchase,1000000000,1", "v,m2,view,1000000000,1"]

    assert matinee("export", "events", "all.parquet", cwd=tmp_path).returncode == 0
    other = {"settings": Settings(data_dir=tmp_path / "other"), "cwd": tmp_path}
    assert "no events in" in matinee("export", "events", "-", **other).stderr
    refusal = matinee("import", "ratings", "stars.csv", "--type", "play", **other).stderr
    assert "only for a file of events" in refusal
    assert "1 view, 1 purchase" in matinee("import", "events", "all.parquet", **other).stdout
    assert matinee("export", "events", "-", **other).stdout.split()[1:] == all_events(server)

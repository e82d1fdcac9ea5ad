from app.cli.demo import demo_settings
from app.services.store import Store


def test_the_data_folder_is_private_whatever_made_it(settings, tmp_path):
    for name, adapted in ("own", lambda same: same), ("after-demo", demo_settings):
        with Store(adapted(settings.model_copy(update={"data_dir": tmp_path / name}))):
            assert (tmp_path / name).stat().st_mode & 0o077 == 0

import pytest

from desktop_vlm.pictures import loader


@pytest.fixture(autouse=True)
def warning_filters():
    """pytest drops warning filters after each test, so the loader must set its own again."""
    loader._set_up_pillow.cache_clear()

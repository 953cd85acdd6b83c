import pytest

from desktop_vlm.pictures import formats


@pytest.fixture(autouse=True)
def warning_filters():
    """pytest drops warning filters after each test, so the loader must set its own again."""
    formats.set_up_pillow.cache_clear()

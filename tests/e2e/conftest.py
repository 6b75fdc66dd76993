import pytest
from harness import SHARED_DATA, Varve


@pytest.fixture
def varve(tmp_path):
    instance = Varve(tmp_path)
    yield instance
    instance.close()


@pytest.fixture
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return SHARED_DATA

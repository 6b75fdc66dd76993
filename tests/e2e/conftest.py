import pytest
from harness import SHARED_DATA, Varve
from kafka_cluster import KafkaCluster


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


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    """One node for the whole run. Tests that use it carry the marks `kafka_cluster.ON_KAFKA`."""
    with KafkaCluster(tmp_path_factory.mktemp("kafka")) as cluster:
        yield cluster

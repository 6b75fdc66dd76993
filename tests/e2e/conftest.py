import pytest
from harness import SHARED_DATA, Varve
from kafka_cluster import ON_KAFKA, KafkaCluster
from on_servers import REPRESENTATIVE, VarveOnServers, topics_removed_afterwards
from postgres_server import PostgresServer
from s3_server import S3Server
from sanitizers import Reports

# The slow tests on servers mostly wait, so several workers share them, each with its own servers.
SLOW_GROUP_COUNT = 3


def pytest_configure(config):
    for marker in (
        "both_drivers: `varve` is on one machine, and then on Kafka, S3 and PostgreSQL",
        "one_machine: an exception to both_drivers, for a test or case that gains nothing there",
    ):
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "both_drivers" in marks and "one_machine" not in marks:
        kinds = ["local", pytest.param("servers", marks=ON_KAFKA)]
        metafunc.parametrize("varve", kinds, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for number, item in enumerate([item for item in items if "[servers" in item.name]):
        if item.get_closest_marker("one_machine"):
            items.remove(item)
        elif not item.name.startswith(REPRESENTATIVE):
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.timeout(1800))
            item.add_marker(pytest.mark.xdist_group(str(number % SLOW_GROUP_COUNT)))
        else:
            item.add_marker(pytest.mark.sanitized)


@pytest.fixture(scope="session")
def sanitizer_reports(tmp_path_factory):
    reports = Reports(tmp_path_factory.mktemp("sanitizers"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in reports.environment().items():
            patch.setenv(name, value)
        yield reports
    reports.require_none()  # from the servers that tests shared, as they stopped


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    sanitizer_reports.require_none()


@pytest.fixture
def varve(request, tmp_path):
    if getattr(request, "param", "local") == "servers":
        yield request.getfixturevalue("varve_on_servers")
        return
    instance = Varve(tmp_path)
    yield instance
    instance.close()


@pytest.fixture
def varve_on_servers(tmp_path, apache_kafka, s3_server, postgres_server, monkeypatch):
    """On an empty schema and prefix. Tests that use it carry `kafka_cluster.ON_KAFKA`."""
    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)
    with topics_removed_afterwards(apache_kafka):
        instance = VarveOnServers(tmp_path, apache_kafka, s3_server, postgres_server)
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


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(tmp_path_factory):
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server

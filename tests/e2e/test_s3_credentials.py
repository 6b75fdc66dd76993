"""Where the keys for S3 come from. Every source of them is a server of the test's own."""

import itertools

import pytest
import s3_proxy
from harness import wait_until
from iceberg_readers import rest_catalog
from s3_lake import CHECKS_KEYS, NO_KEYS, lake_of, variables_of
from s3_roles import RoleService
from s3_server import ACCESS_KEY, REGION, SECRET_KEY

pytestmark = [pytest.mark.peers, CHECKS_KEYS]

SOURCES = ["web_identity", "container", "instance"]


@pytest.fixture
def lake(varve, s3_server):
    with lake_of(varve, s3_server) as lake:
        yield lake


@pytest.fixture
def roles(lake):
    """With the variables of all three kinds of role, and no keys."""
    with RoleService(lake.server) as service:
        token_file = str(lake.varve.write("token", service.token + "\n"))
        lake.varve.environment |= NO_KEYS | {
            "AWS_ENDPOINT_URL_STS": service.endpoint,
            "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/archiver",
            "AWS_WEB_IDENTITY_TOKEN_FILE": token_file,
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{service.endpoint}/v2/credentials",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token_file,
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": service.endpoint,
        }
        yield service


def tokens_used(lake):
    return {request.headers.get("x-amz-security-token") for request in lake.proxy.requests}


def profile(name, keys):
    lines = (f"{key.lower()} = {value}\r\n" for key, value in variables_of(keys).items())
    return f"[{name}]\r\n# a comment\r\n{''.join(lines)}"


def read_storage(server):
    return rest_catalog(server).load_table("default.events")


def test_a_session_token_is_sent(lake):
    keys = lake.server.temporary_keys()
    lake.round_trip(variables_of(keys))
    assert tokens_used(lake) == {keys[2]}


def test_profiles_in_the_shared_files(lake):
    varve = lake.varve
    temporary = lake.server.temporary_keys()
    (varve.directory / ".aws").mkdir()
    varve.write(
        ".aws/credentials",
        profile("default", (ACCESS_KEY, SECRET_KEY, "")) + profile("lake", temporary),
    )
    host = f"s3.localhost:{lake.proxy.port}"
    varve.write(
        ".aws/config",
        f"[default]\nregion={REGION}\n[profile lake]\nregion = {REGION}\n"
        "s3 =\n  addressing_style = virtual\n",
    )
    unset = ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE")
    varve.environment |= NO_KEYS | dict.fromkeys(unset, "")
    varve.environment |= {"HOME": str(varve.directory), "AWS_ENDPOINT_URL": f"http://{host}"}
    lake.round_trip()
    assert tokens_used(lake) == {None}

    lake.proxy.take_counts()
    lake.round_trip({"AWS_PROFILE": "lake"})
    wrong = variables_of(("AKIANOBODY", "hunter2", ""))
    assert "from the AWS_* variables" in lake.failure(env=wrong | {"AWS_PROFILE": "lake"})
    lake.proxy.take_counts()
    lake.configure({"profile": "lake"})
    lake.round_trip(wrong)
    assert tokens_used(lake) == {temporary[2]}
    assert {request.headers["host"] for request in lake.proxy.requests} == {f"lake.{host}"}


def test_the_settings_go_before_the_variables(lake):
    lake.configure({"endpoint": lake.proxy.endpoint, "region": REGION})
    lake.round_trip({"AWS_ENDPOINT_URL": lake.server.endpoint, "AWS_REGION": "us-east-2"})
    assert lake.proxy.requests


def test_a_rotated_file_is_read_again_when_the_old_keys_are_refused(lake):
    old, new = lake.server.temporary_keys(), lake.server.temporary_keys()
    path = lake.varve.write("credentials", profile("default", old))
    server = lake.varve.serve(env=NO_KEYS | {"AWS_SHARED_CREDENTIALS_FILE": str(path)})
    wait_until(lambda: lake.objects("default/events/metadata").get("version-hint.text"), "a table")
    lake.varve.write("next", profile("default", new)).replace(path)
    lake.proxy.inject(s3_proxy.refuse(400, "ExpiredToken"))
    read_storage(server)
    assert tokens_used(lake) == {old[2], new[2]}


def test_no_role_is_used_unless_the_settings_ask(lake, roles):
    assert "there are no credentials for S3" in lake.failure()
    assert roles.request_count == len(lake.proxy.requests) == 0


@pytest.mark.parametrize("source", SOURCES)
def test_a_role_is_asked_once_and_refusals_are_named(lake, roles, source):
    lake.configure({"credentials": source})
    lake.round_trip()
    assert len(roles.grants) <= 3, "one for each command"
    assert tokens_used(lake) == {grant["token"] for grant in roles.grants}

    lake.varve.write("token", "hunter2")
    roles.is_down = source == "instance"
    message = lake.failure(env=variables_of((ACCESS_KEY, SECRET_KEY, "")))
    assert f"the {source.replace('_', ' ')}'s role: {roles.endpoint}" in message
    assert "hunter2" not in message


def test_the_settings_can_name_the_service(lake, roles):
    lake.configure({"credentials": "container", "credentials_endpoint": roles.endpoint})
    lake.round_trip(
        {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{roles.endpoint}/elsewhere",
            "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "/v2/credentials",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": roles.token,
        }
    )


def test_a_roles_keys_are_renewed_before_they_expire(lake, roles):
    lake.configure({"credentials": "web_identity"})
    lake.round_trip()
    roles.grants.clear()
    roles.life_seconds = 4
    server = lake.varve.serve()

    def has_renewed_early():
        read_storage(server)
        pairs = itertools.pairwise(roles.grants)
        return any(b["at"] < a["until"] and b["token"] in tokens_used(lake) for a, b in pairs)

    wait_until(has_renewed_early, "new keys")
    assert not any(grant["token"] in server.log() for grant in roles.grants)


def test_good_keys_outlast_a_source_that_is_down(lake, roles):
    lake.configure({"credentials": "instance"})
    lake.round_trip()

    def refuse_and_go_down(request):
        roles.is_down = True
        return s3_proxy.refuse(400, "ExpiredToken")(request)

    server = lake.varve.serve()
    lake.proxy.inject(refuse_and_go_down, containing="_logs/")
    wait_until(lambda: "the present credentials stay in use" in server.log(), "the warning")
    read_storage(server)

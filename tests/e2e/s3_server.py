"""An S3 server on loopback: MinIO, or else moto. scripts/lib/s3.sh installs one."""

import hashlib
import hmac
import http.client
import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from harness import ROOT, free_port, wait_until

PEERS = ROOT / "build" / "peers"
ACCESS_KEY = "varve-test"
SECRET_KEY = "not/a+real:secret"
REGION = "eu-west-1"


def find_minio():
    return shutil.which("minio") or shutil.which("minio", path=PEERS / "minio" / "bin")


def signed_headers(method, host, path, query, body, service="s3"):
    """AWS Signature Version 4. `path` and `query` are already canonical."""
    now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    digest = hashlib.sha256(body).hexdigest()
    headers = {"host": host, "x-amz-content-sha256": digest, "x-amz-date": now}
    names = ";".join(headers)
    lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
    request = "\n".join((method, path, query, lines, names, digest))
    scope = f"{now[:8]}/{REGION}/{service}/aws4_request"
    text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = f"AWS4{SECRET_KEY}".encode()
    for step in (*scope.split("/"), text):
        key = hmac.digest(key, step.encode(), "sha256")
    fields = f"Credential={ACCESS_KEY}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}


class S3Server:
    """Runs for the length of a `with` block, or from `start` to `kill`, with the bucket `bucket`.

    A `detached` server outlives this process.
    """

    def __init__(self, directory, port=None, bucket="lake", detached=False):
        self.directory = directory
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.endpoint = f"http://{self.address}"
        self.bucket = bucket
        self.detached = detached
        self.log_path = directory / "s3.log"
        self.is_minio = find_minio() is not None  # moto checks no keys and keeps nothing on disk
        self.process = None

    def environment(self, endpoint=None):
        """What a client needs, and nothing of the user's own AWS set-up."""
        return {
            "AWS_ENDPOINT_URL": endpoint or self.endpoint,
            "AWS_ENDPOINT_URL_S3": "",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_SESSION_TOKEN": "",
            "AWS_REGION": REGION,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def _command(self):
        if self.is_minio:
            data, certificates = self.directory / "data", self.directory / "certs"
            options = ("--address", self.address, "--certs-dir", certificates, "--quiet")
            return (find_minio(), "server", data, *options)
        moto = PEERS / "moto" / "bin" / "moto_server"
        assert moto.exists(), "there is no S3 server: run scripts/test"
        print("note: MinIO is not installed, so moto stands in for S3", file=sys.stderr)
        return (moto, "--host", "127.0.0.1", "--port", str(self.port))

    def start(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        settings = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.directory),
            "MINIO_ROOT_USER": ACCESS_KEY,
            "MINIO_ROOT_PASSWORD": SECRET_KEY,
            "MINIO_SITE_REGION": REGION,
            "MINIO_DOMAIN": "s3.localhost",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        tether = () if self.detached else ("setpriv", "--pdeathsig=KILL")
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                (*tether, *self._command()),
                env=settings,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=self.detached,
            )
        wait_until(self._has_bucket, "the S3 server", seconds=120)

    def _has_bucket(self):
        assert self.process.poll() is None, self.log_path.read_text()
        place = f"<LocationConstraint>{REGION}</LocationConstraint>"
        body = f"<CreateBucketConfiguration>{place}</CreateBucketConfiguration>".encode()
        try:
            return self.request("PUT", body=body)[0] in (200, 409)
        except OSError:
            return False

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def new_location(self):
        """An empty place in the bucket, as `storage` names it."""
        return f"s3://{self.bucket}/{uuid.uuid4().hex[:12]}"

    def key_of(self, location):
        return location.removeprefix(f"s3://{self.bucket}/")

    def request(self, method, location="", query=None, body=b""):
        """The code and body of the answer. `location` is a key or an s3:// URL."""
        path = quote(f"/{self.bucket}/{self.key_of(location)}".removesuffix("/"))
        text = "&".join(f"{k}={quote(v, safe='')}" for k, v in sorted((query or {}).items()))
        headers = signed_headers(method, self.address, path, text, body)
        return self._send(method, f"{path}?{text}".removesuffix("?"), body, headers)

    def _send(self, *request):
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(*request)
            answer = connection.getresponse()
            return answer.status, answer.read()

    def temporary_keys(self, policy=None):
        """An access key, its secret and a session token from the server's own STS."""
        form = {"Action": "AssumeRole", "Version": "2011-06-15", "DurationSeconds": 3600}
        form |= {"RoleArn": "arn:aws:iam::123456789012:role/test", "RoleSessionName": "test"}
        body = urlencode(form | ({"Policy": json.dumps(policy)} if policy else {})).encode()
        headers = signed_headers("POST", self.address, "/", "", body, "sts")
        headers["content-type"] = "application/x-www-form-urlencoded"

        def ask():  # MinIO starts its STS some time after its S3
            code, answer = self._send("POST", "/", body, headers)
            assert code == 200 or b"not initialized" in answer, answer
            return code == 200 and answer

        answer = wait_until(ask, "the server's STS")
        given = ElementTree.fromstring(answer).find(".//{*}Credentials")
        names = ("AccessKeyId", "SecretAccessKey", "SessionToken")
        return tuple(given.findtext("{*}" + name) for name in names)

    def _expect(self, *arguments, **options):
        code, body = self.request(*arguments, **options)
        assert code in (200, 204), body
        return body

    def get(self, location):
        return self._expect("GET", location)

    def put(self, location, body):
        self._expect("PUT", location, body=body)

    def delete(self, location):
        self._expect("DELETE", location)

    def objects(self, location):
        """The size of each object below the location, by its path from there."""
        prefix = self.key_of(location) + "/"
        query, sizes = {"list-type": "2", "prefix": prefix}, {}
        while True:
            page = ElementTree.fromstring(self._expect("GET", query=query))
            for entry in page.iterfind("{*}Contents"):
                path = entry.findtext("{*}Key").removeprefix(prefix)
                sizes[path] = int(entry.findtext("{*}Size"))
            if page.findtext("{*}IsTruncated") != "true":
                return sizes
            query["continuation-token"] = page.findtext("{*}NextContinuationToken")

    def unfinished_uploads(self, location):
        """The paths of multipart uploads below the location. MinIO takes no prefix here."""
        prefix = self.key_of(location) + "/"
        page = ElementTree.fromstring(self._expect("GET", query={"uploads": ""}))
        keys = (upload.findtext("{*}Key") for upload in page.iterfind("{*}Upload"))
        return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]

"""A stand-in on loopback for STS and for a container's and an instance's metadata service."""

import http.server
import json
import threading
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl

ROLES = "/latest/meta-data/iam/security-credentials/"
SESSION = "metadata-session"


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        code, text = self.server.answer(self, dict(parse_qsl(body)))
        self.send_response_only(code)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_PUT = do_POST = answer


class RoleService(http.server.ThreadingHTTPServer):
    """Hands out the S3 server's own temporary keys, to whoever shows `token`."""

    def __init__(self, s3_server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.s3_server = s3_server
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.token = "who.I+am"
        self.life_seconds = 3600
        self.is_down = False
        self.request_count = 0
        self.grants = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def grant(self):
        access_key, secret_key, token = self.s3_server.temporary_keys()
        now = time.time()
        self.grants.append({"token": token, "at": now, "until": now + self.life_seconds})
        expiration = datetime.fromtimestamp(now + self.life_seconds, UTC).isoformat()
        return {"AccessKeyId": access_key, "SecretAccessKey": secret_key} | {
            "Token": token,
            "Expiration": expiration,
        }

    def answer(self, request, form):
        self.request_count += 1
        if self.is_down:
            return 404, ""
        if form.get("Action") == "AssumeRoleWithWebIdentity":
            return self.assume_role(form)
        if (request.command, request.path) == ("PUT", "/latest/api/token"):
            has_life = "X-aws-ec2-metadata-token-ttl-seconds" in request.headers
            return (200, SESSION) if has_life else (400, "")
        if request.headers["X-aws-ec2-metadata-token"] == SESSION:
            if request.path == ROLES:
                return 200, "archiver\n"
            if request.path == f"{ROLES}archiver":
                return 200, json.dumps(self.grant())
        if request.path == "/v2/credentials" and request.headers["Authorization"] == self.token:
            return 200, json.dumps(self.grant())
        return 401, ""

    def assume_role(self, form):
        if form["WebIdentityToken"] != self.token or not form["RoleArn"].startswith("arn:aws:iam"):
            why = f"<Code>InvalidIdentityToken</Code><Message>{form['WebIdentityToken']}</Message>"
            return 400, f"<ErrorResponse><Error>{why}</Error></ErrorResponse>"
        keys = self.grant()
        keys["SessionToken"] = keys.pop("Token")
        text = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        for name in (
            "Credentials",
            "AssumeRoleWithWebIdentityResult",
            "AssumeRoleWithWebIdentityResponse",
        ):
            text = f"<{name}>{text}</{name}>"
        return 200, text

"""What an operator does to a running server: scrape it, and have it reload."""

import http.client
import signal

from harness import wait_until


def get(server, path, token=None):
    """The status and the text."""
    connection = http.client.HTTPConnection(server.http, timeout=60)
    try:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def scrape(server, token=None):
    """Each sample by its name and labels, without the prefix `varve_`."""
    status, text = get(server, "/metrics", token)
    assert status == 200, text
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("varve_"): float(value) for name, value in samples}


def reload(server):
    """The log line with the outcome."""

    def outcomes():
        return [line for line in server.log().splitlines() if "reloaded" in line]

    count = len(outcomes())
    server.process.send_signal(signal.SIGHUP)
    return wait_until(lambda: outcomes()[count:], "the reload")[0]

"""Real servers, and stand-ins for those that cannot be had. All listen on loopback only."""

import os
import socket
import time

import pytest

REQUIRED = bool(os.environ.get("CW_TEST_REQUIRE_ALL"))


def unavailable(reason):
    (pytest.fail if REQUIRED else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

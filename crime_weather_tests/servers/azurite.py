"""Azurite, Microsoft's emulator of Blob Storage, with a throwaway account."""

import base64
import os
import shutil
import subprocess
from contextlib import contextmanager

from crime_weather_tests.servers import free_port, is_listening, wait_until

ACCOUNT, KEY = "madeup", base64.b64encode(b"a key for tests and nothing else").decode()


def find_program():
    return shutil.which("azurite-blob")


def connection_string(port, credential=f"AccountName={ACCOUNT};AccountKey={KEY}"):
    return f"BlobEndpoint=http://127.0.0.1:{port}/{ACCOUNT};{credential}"


@contextmanager
def running():
    port = free_port()
    flags = ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent"]
    with subprocess.Popen(
        [find_program(), "--blobHost", "127.0.0.1", "--blobPort", str(port), *flags],
        env=os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"},
        stdout=subprocess.DEVNULL,
    ) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            process.kill()

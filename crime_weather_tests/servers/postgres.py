"""A real PostgreSQL server in a folder of its own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

from crime_weather_tests.servers import free_port

PASSWORD = "pg-secret-4471"


def find_binaries():
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    return Path(on_path).resolve().parent if on_path else next(reversed(debian), None)


class PostgresServer:
    def __init__(self):
        self.port, self._folder = free_port(), Path(tempfile.mkdtemp())
        self._address = f"admin:{PASSWORD}@127.0.0.1:{self.port}"
        self.url = f"postgresql://{self._address}/postgres"
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "-Uadmin", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def kill(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://{self._address}/{name}"

    def _run(self, program, *arguments):
        command = [find_binaries() / program, *arguments, "-D", "data"]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )

"""The peers' own environment, so that the project never depends on them."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.commands import OUR_PROGRAMS

REQUIREMENTS = Path(__file__).parent / "peers" / "requirements.txt"


def peer_programs(bench: Bench) -> Path:
    """The folder of its programs. It is made on first use, and again when the pins change."""
    if bench.peers:
        return bench.peers / OUR_PROGRAMS.name
    folder = bench.folder / "peers"
    programs, installed = folder / OUR_PROGRAMS.name, folder / REQUIREMENTS.name
    if not installed.exists() or installed.read_bytes() != REQUIREMENTS.read_bytes():
        print(f"  installing the peers into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        pip = [str(programs / "python"), "-m", "pip", "install", "--quiet"]
        subprocess.run([*pip, "--requirement", str(REQUIREMENTS)], check=True)
        shutil.copy(REQUIREMENTS, installed)
    return programs


def peer_versions(programs: Path) -> str:
    """As installed, since `--peers` can name an environment with other versions than the pins."""
    script = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    names = ["pyspark", "dlt", "pandas", "duckdb"]
    versions = subprocess.check_output([programs / "python", "-c", script, *names], text=True)
    pairs = zip(names, versions.split(), strict=True)
    return f"Peers: {', '.join(map(' '.join, pairs))}."

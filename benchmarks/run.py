"""Times the pipeline beside its alternatives. `make bench BENCH="main-real --runs 5"` runs this.

A name selects every suite that starts with it. CW_REAL_FILES names the folder of real files.
"""

import argparse
import os
import re
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.bench import Bench, Skipped
from benchmarks.measuring import Failed
from benchmarks.race import run_race
from benchmarks.results import Table, describe_machine
from benchmarks.suites import SUITES


def main() -> None:
    options = _parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for suite in options.suites:
        print(f"{suite}:", file=sys.stderr)
        try:
            _run_suite(suite, options)
        except Skipped as reason:
            print(f"  skipped: {reason}.", file=sys.stderr)
        except Failed as fault:
            print(f"  FAILED: {fault}", file=sys.stderr)
            failed.append(suite)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def _run_suite(suite: str, options: argparse.Namespace) -> None:
    real_files = _absolute(name) if (name := os.environ.get("CW_REAL_FILES")) else None
    with TemporaryDirectory(prefix="scratch-", dir=options.folder) as scratch:
        bench = Bench(options.folder, Path(scratch), options.scale, options.peers, real_files)
        with contextmanager(SUITES[suite])(bench) as race:
            chosen = [each for each in race.contenders if re.search(options.only, each.name)]
            if not (chosen and options.runs):
                return
            race.prepare()
            results = run_race(chosen, options.runs, bench.scratch)
    table = Table(race.title, results, race.remark, describe_machine())
    is_trial = options.scale != 1 or options.only
    table.save(options.folder / ("trials" if is_trial else "results"), suite)
    print(table.markdown(), flush=True)
    if faulty := [result.name for result in results if result.fault]:
        raise Failed(", ".join(faulty))


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Suites: {', '.join(SUITES)}")
    add = parser.add_argument
    add("names", nargs="*", metavar="SUITE", help="by default, all")
    add("--runs", type=int, default=3, help="of each contender (3); 0 only makes the inputs")
    add("--scale", type=float, default=1, help="shrinks every size, for a trial")
    add("--only", default="", metavar="REGEX", help="the contenders to run, for a trial")
    add("--folder", type=_absolute, default="data/bench", help="for inputs and results")
    add("--peers", type=_absolute, help="an environment that has the peers; else one is made")
    options = parser.parse_args()
    options.suites = {}
    for name in options.names or SUITES:
        matching = [suite for suite in SUITES if f"{suite}-".startswith(f"{name}-")]
        if not matching:
            parser.error(f"there is no suite {name}; there are {', '.join(SUITES)}")
        options.suites |= dict.fromkeys(matching)
    return options


def _absolute(name: str) -> Path:
    return Path(name).absolute()


if __name__ == "__main__":
    main()

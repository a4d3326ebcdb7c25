"""Find all the bad files of a source, to name them in one stop or to load the others."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.sources.listing import SourceFile
from crime_weather.lib.wording import counted

T = TypeVar("T")

# A stop names no more than this many, since each one more takes a further try.
MOST_NAMED = 20


def without_bad_files(
    files: Sequence[SourceFile],
    known: Mapping[SourceFile, DataError],
    work: Callable[[list[SourceFile]], T],
    skip: bool,
) -> tuple[T, list[str]]:
    """Do the work again without each file that it stops at. Return its result, and the faults."""
    faults = dict(known)
    while (good := [f for f in files if f not in faults]) or not faults:
        if len(faults) >= MOST_NAMED and not skip:
            break
        try:
            result = work(good)
        except DataError as error:
            if not (file := _file_named(error, good)):
                if faults and not skip:
                    break
                raise
            faults[file] = error
        else:
            if skip or not faults:
                return result, [str(faults[file]) for file in files if file in faults]
            break
    first, *others = (faults[file] for file in files if file in faults)
    if not others:
        raise first
    lines = "".join(f"\n  {error}" for error in (first, *others[: MOST_NAMED - 1]))
    at_least = "At least " if len(faults) >= MOST_NAMED else ""
    way_out = " To load the others, set CW_SKIP_BAD_FILES=1." if good else ""
    raise DataError(
        f"{at_least}{counted(len(faults), 'file')} cannot be loaded.{way_out}{lines}", first.check
    )


def _file_named(error: DataError, files: Sequence[SourceFile]) -> SourceFile | None:
    """Return the file that an error is about. Its message starts with that file's name."""
    if isinstance(error, TransientError):
        return None
    text = str(error)
    named = (file for file in files if text.startswith(file.name))
    return next((file for file in named if re.match(r"[:/]|, row", text[len(file.name) :])), None)

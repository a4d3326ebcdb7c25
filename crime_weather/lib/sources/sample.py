"""Know a source's made-up sample by its content, wherever it lies and whatever it is called."""

from collections.abc import Sequence

from crime_weather.lib.errors import DataError
from crime_weather.lib.sources.listing import Connector, SourceFile
from crime_weather.lib.sources.source import Source

# A copy may have other line ends, or come from a version whose sample differs in a few rows.
SAME_SHARE = 0.9


def is_made_up(source: Source, connector: Connector, files: Sequence[SourceFile]) -> bool:
    """Tell whether the files are the source's sample. Stop if only some of them are."""
    if not source.sample:
        return False
    paths = [*source.sample.iterdir()] if source.sample.is_dir() else [source.sample]
    samples = [path.read_bytes() for path in paths if path.is_file()]

    def is_copy(file: SourceFile) -> bool:
        alike = [text for text in samples if SAME_SHARE < file.size / len(text) < 1 / SAME_SHARE]
        if not alike:
            return False
        with connector.open(file) as stream:
            lines = set(stream.read().splitlines())
        return any(len(lines & set(text.splitlines())) > SAME_SHARE * len(lines) for text in alike)

    copies = [file for file in files if is_copy(file)]
    if 0 < len(copies) < len(files):
        other = next(file for file in files if file not in copies)
        raise DataError(
            f"{copies[0].name} is the made-up sample, which must not be mixed with real data such "
            f"as {other.name}. Move it away."
        )
    return bool(copies)

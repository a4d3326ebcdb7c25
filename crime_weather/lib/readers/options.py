"""Hold what every reader needs to know besides the file itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from crime_weather.lib.readers.header import ColumnMapping, Header, Place, Rows, find_header
from crime_weather.lib.schema import Schema


@dataclass(frozen=True)
class ReadOptions:
    """How to read a source's files."""

    schema: Schema
    encoding: str
    batch_bytes: int
    mapping: ColumnMapping = field(default_factory=ColumnMapping)
    # The source's own setting for the encoding, if it has one.
    encoding_setting: str = "CW_ENCODING"
    # Where the file in hand lies, since the names of its folders may hold values.
    location: str = ""

    @property
    def undecodable(self) -> str:
        """The cause to give for bytes that are not text."""
        setting = self.encoding_setting
        return (
            f"it is not {self.encoding.upper()} text. Save it as CSV UTF-8, or name its encoding: "
            f"{setting}=cp1252 for Excel's plain CSV, {setting}=utf-16 for Unicode text."
        )

    def find_header(
        self, name: str, candidates: Iterable[tuple[Rows, Place]]
    ) -> tuple[Header, Place]:
        """Return the first candidate that has the required columns, and where it is."""
        return find_header(name, candidates, self.schema, self.mapping, f"{self.location}/{name}")

"""The account that travels with a dataset's rows."""

from dataclasses import dataclass, field

from crime_weather.lib.errors import DataError
from crime_weather.lib.parts import Part
from crime_weather.lib.row_counts import RowCounts
from crime_weather.lib.settings import variable
from crime_weather.lib.sources.listing import SourceFile
from crime_weather.lib.wording import some_of


@dataclass(frozen=True)
class Provenance:
    """Where rows came from, and what became of all that was read."""

    # For each source setting, its files.
    files: dict[str, list[SourceFile]] = field(default_factory=dict)
    is_sample: bool = False
    # For each input by name. The first is the one whose rows these are.
    counts: dict[str, RowCounts] = field(default_factory=dict)
    issues: list[Part] = field(default_factory=list)
    # The source settings for which the sample stood in, since none was set.
    unset: list[str] = field(default_factory=list)
    # Why the source has no files, if it has none.
    emptied: str = ""
    # For each table that was cleaned, the location of its file.
    tables: dict[str, str] = field(default_factory=dict)
    # For each column of each input, how many values were read.
    filled: dict[str, dict[str, int]] = field(default_factory=dict)

    @property
    def own_counts(self) -> RowCounts:
        return next(iter(self.counts.values()))

    @property
    def file_names(self) -> str:
        return some_of(file.name for files in self.files.values() for file in files)

    def with_input(self, other: "Provenance") -> "Provenance":
        """Add the files, counts and issues of rows that were joined to these."""
        if other.is_sample and not self.is_sample:
            raise DataError(
                f"{other.file_names} is the made-up sample, which must not be joined to the "
                f"real data in {self.file_names}. Set {some_of(map(variable, other.files))} to "
                "real data too."
            )
        return Provenance(
            self.files | other.files,
            self.is_sample,
            self.counts | {n: c for n, c in other.counts.items() if n not in self.counts},
            list(dict.fromkeys([*self.issues, *other.issues])),
            list(dict.fromkeys([*self.unset, *other.unset])),
            filled=self.filled | other.filled,
        )

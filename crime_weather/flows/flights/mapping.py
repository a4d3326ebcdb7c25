"""The optional file that picks and renames the joined columns, and names their table."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from crime_weather import DataError
from crime_weather.flows.flights.schema import FULL_WAIT_TIMES
from crime_weather.toolkit import INTERNAL, excerpt, find_column, some_of, split_name, table_traits

# PostgreSQL cuts longer names short without a word.
NAME_BYTES = 63


class Mapping(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_min_length=1)

    table: str = str(FULL_WAIT_TIMES.name)
    # The published name of each column to keep, in order.
    columns: dict[str, str] = {}

    @classmethod
    def load(cls, path: Path | None) -> Self:
        try:
            return cls.model_validate(json.loads(path.read_bytes())) if path else cls()
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip()
        except ValueError as error:
            cause = str(error)
        raise DataError(
            f"{path}: it is not a mapping ({cause}). Write it as "
            '{"table": "data.waits", "columns": {"flight_id": "Flight"}}.'
        )

    @property
    def target(self) -> tuple[str, str]:
        return split_name(self.table, table_traits(FULL_WAIT_TIMES).database_schema)

    def names(self, joined: Sequence[str]) -> dict[str, str]:
        """For each published column, the joined one that it is."""
        picked = self.columns or {name: name for name in joined}
        names = {}
        for given, published in picked.items():
            if not (found := find_column(given, joined)):
                raise DataError(
                    f"CW_FLIGHTS_MAPPING picks {excerpt(given)}, but the columns are "
                    f"{some_of(joined, 40)}."
                )
            names[published] = found
        uses = Counter(name.casefold() for name in [*picked.values(), *INTERNAL])
        if (commonest := uses.most_common(1)[0])[1] > 1:
            raise DataError(
                f"CW_FLIGHTS_MAPPING gives two columns the name {excerpt(commonest[0])}."
            )
        for name in (*names, *self.target):
            if len(name.encode()) > NAME_BYTES:
                raise DataError(
                    f"The name {excerpt(name)} is longer than the limit of {NAME_BYTES} bytes. "
                    "Shorten it in the file or in CW_FLIGHTS_MAPPING."
                )
        return names

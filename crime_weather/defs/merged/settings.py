"""How the merged table is loaded."""

from datetime import date
from typing import Literal, Self

from pydantic import model_validator

from crime_weather.lib.errors import DataError
from crime_weather.lib.settings import setting
from crime_weather.lib.sources.feeds.feed import FeedSettings

Mode = Literal["keep", "add", "replace"]


class LoadSettings(FeedSettings):
    load_mode: Mode = setting(
        "keep",
        "What becomes of the rows of earlier loads: `keep`, `add` or `replace`.",
        "launchpad",
    )
    history_days: int = setting(30, "How long `dbo.CrimeWeatherChanges` lists a load.", ge=0)
    stale_days: int = setting(
        3, "Alert when the newest merged date has not advanced for longer than this.", ge=0
    )

    @property
    def dates(self) -> tuple[date, date] | None:
        """The first and last day that the run may change, if it is to change only some."""
        if not (self.from_date or self.until_date):
            return None
        return self.from_date or date.min, self.until_date or date.max

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.dates and self.dates[0] > self.dates[1]:
            raise DataError(f"The dates from {self.from_date} until {self.until_date} are none.")
        return self

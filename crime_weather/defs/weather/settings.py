"""Declare the settings of the weather's files and feeds."""

from typing import Literal

from pydantic import SecretStr, field_validator

from crime_weather.lib.settings import setting
from crime_weather.lib.sources.feeds.feed import FeedSettings, WebAddress


class WeatherSettings(FeedSettings):
    temp_unit: Literal["C", "F"] | None = setting(
        None, "The unit, `C` or `F`, of a weather file that does not show its own.", "launchpad"
    )
    allow_any_place: bool = setting(
        False, "Accept weather that is from somewhere other than Chicago.", "launchpad"
    )
    noaa_url: WebAddress = setting("https://www.ncei.noaa.gov", "The host of the `noaa` feed.")
    visualcrossing_url: WebAddress = setting(
        "https://weather.visualcrossing.com", "The host of the `visualcrossing` feed."
    )
    visualcrossing_key: SecretStr | None = setting(None, "Your Visual Crossing key.")
    visualcrossing_quota: int = setting(
        1000, "The records that your Visual Crossing plan allows in a day.", gt=0
    )

    @field_validator("temp_unit", mode="before")
    @classmethod
    def _either_case(cls, unit: str | None) -> str | None:
        return unit and unit.upper()

"""Estimates how a day's crimes go with its weather, at the same year and weekday."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from statsmodels.regression.linear_model import OLS

from crime_weather.defs.report.schema import ALL_CRIME, EFFECTS, TEMP, WET_DAY
from crime_weather.lib.frames import to_frame, to_table
from crime_weather.lib.schema import arrow_schema

FEWEST_DAYS = 56
# A day at either end is incomplete if it has less than this share of the usual day's crimes.
INCOMPLETE_SHARE = 0.25
COMMON_TYPE_SHARE = 0.01
# Days that lack precipitation cannot be used with it. Past this share, it is the term that goes.
MOST_UNKNOWN_PRECIPITATION = 0.1


@dataclass(frozen=True)
class Study:
    # The complete days by date, with `crimes`, `temp` and `wet_day`.
    days: pd.DataFrame
    trimmed: pd.DatetimeIndex
    # Those of `days` that have all that the model needs.
    usable: pd.DataFrame
    unit: str
    # No rows, if nothing could be estimated.
    effects: pd.DataFrame

    def effect(self, term: str) -> pd.Series | None:
        """That of all crime."""
        effects = self.effects
        found = effects[(effects["primary_type"] == ALL_CRIME) & (effects["term"] == term)]
        return None if found.empty else found.iloc[0]


def study(daily: pd.DataFrame, by_type: pd.Series) -> Study:
    everything = _as_numbers(daily)
    days = _without_incomplete_ends(everything)
    terms = [TEMP]
    if days[WET_DAY].isna().mean() <= MOST_UNKNOWN_PRECIPITATION and days[WET_DAY].nunique() > 1:
        terms.append(WET_DAY)
    usable = days.dropna(subset=terms)
    rows = _fit(usable, terms, by_type) if len(usable) >= FEWEST_DAYS else []
    return Study(
        days,
        everything.index.difference(days.index),
        usable,
        daily["temp_unit"].iloc[0],
        to_frame(pa.Table.from_pylist(rows, arrow_schema(EFFECTS))),
    )


def _without_incomplete_ends(days: pd.DataFrame) -> pd.DataFrame:
    complete = np.flatnonzero(~days["is_thin"])
    return days.iloc[complete[0] : complete[-1] + 1]


def _is_thin(crimes: pd.Series) -> pd.Series:
    """The usual day is that of the median crime, so many stray dates do not drag it down."""
    usual = np.quantile(crimes, 0.5, weights=crimes, method="inverted_cdf")
    return crimes < INCOMPLETE_SHARE * usual


def _as_numbers(daily: pd.DataFrame) -> pd.DataFrame:
    days = to_table(daily).to_pandas(date_as_object=False).set_index("Date")
    highest, lowest, mean = (days[name].astype(float) for name in ("tempmax", "tempmin", "temp"))
    return days[["crimes", "year", "weekday"]].assign(
        **{
            TEMP: mean.fillna((highest + lowest) / 2),
            WET_DAY: (days["precip"] > 0).astype(float).where(days["precip"].notna()),
            "is_midpoint": mean.isna(),
            "is_thin": _is_thin(days["crimes"]),
        }
    )


def _fit(days: pd.DataFrame, terms: list[str], by_type: pd.Series) -> list[dict[str, object]]:
    calendar = [pd.get_dummies(days["year"]), pd.get_dummies(days["weekday"], drop_first=True)]
    design = np.column_stack([days[terms], *calendar]).astype(float)
    # Weather that the calendar alone explains, such as one temperature throughout, tells nothing.
    if np.linalg.matrix_rank(design) - np.linalg.matrix_rank(design[:, len(terms) :]) < len(terms):
        return []
    # Warm spells and crime waves last for weeks, so the usual rule's seven lags are too few.
    newey_west = {"maxlags": round(len(days) ** 0.5), "use_correction": True}
    rows: list[dict[str, object]] = []
    for kind, crimes in {ALL_CRIME: days["crimes"], **_common_types(by_type, days.index)}.items():
        fit = OLS(crimes.to_numpy(), design).fit(cov_type="HAC", cov_kwds=newey_west, use_t=True)
        for term, estimate, (low, high) in zip(terms, fit.params, fit.conf_int(), strict=False):
            rows.append(dict(zip(EFFECTS.columns, [kind, term, estimate, low, high], strict=True)))
    return rows


def _common_types(by_type: pd.Series, days: pd.Index) -> dict[str, pd.Series]:
    """Commonest first. On a day that has other crimes, none of a type is a true zero."""
    by_type = by_type[by_type.index.isin(days, level="Date")]
    totals = by_type.groupby("Primary Type").sum().sort_values(ascending=False, kind="stable")
    common = totals[totals >= COMMON_TYPE_SHARE * totals.sum()].index.drop(
        ALL_CRIME, errors="ignore"
    )
    return {kind: by_type.xs(kind, level=1).reindex(days, fill_value=0) for kind in common}

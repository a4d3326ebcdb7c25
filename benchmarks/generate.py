"""Makes up crime and weather files in the publishers' layouts, from a seed.

`python -m benchmarks.generate data/sample` writes the sample that ships with the project.
"""

import argparse
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SAMPLE_ROWS, SAMPLE_DAYS, SAMPLE_DAYS_AHEAD = 3_900, 365, 14
FIRST_ID = 11_000_000
FIRST_DAY = date(2018, 1, 1)
ROWS_PER_BLOCK = 200_000

# The planted effects, as shares of an ordinary day's crimes.
EFFECT_PER_DEGREE = 0.01
EFFECT_OF_WET_DAY = -0.04
WEEKDAY_LEVELS = np.array([1.0, 0.97, 0.97, 0.97, 1.06, 1.04, 0.99])
HOUR_LEVELS = np.array(
    [55, 30, 26, 21, 17, 14, 17, 24, 34, 44, 44, 44, 59, 47, 49, 54, 53, 54, 55, 54, 52, 48, 46, 39]
)

OFFENCES = pd.DataFrame(
    [
        ("0820", "THEFT", "$500 AND UNDER", "06", 9, 0.04, 0.05),
        ("0810", "THEFT", "OVER $500", "06", 7, 0.02, 0.03),
        ("0860", "THEFT", "RETAIL THEFT", "06", 5, 0.30, 0.00),
        ("0486", "BATTERY", "DOMESTIC BATTERY SIMPLE", "08B", 10, 0.20, 0.95),
        ("0460", "BATTERY", "SIMPLE", "08B", 6, 0.15, 0.05),
        ("0479", "BATTERY", "AGGRAVATED - HANDS, FISTS, FEET", "04B", 2, 0.20, 0.10),
        ("1320", "CRIMINAL DAMAGE", "TO VEHICLE", "14", 6, 0.03, 0.12),
        ("1310", "CRIMINAL DAMAGE", "TO PROPERTY", "14", 5, 0.06, 0.16),
        ("0560", "ASSAULT", "SIMPLE", "08A", 6, 0.10, 0.28),
        ("051A", "ASSAULT", "AGGRAVATED - HANDGUN", "04A", 2, 0.15, 0.15),
        ("1153", "DECEPTIVE PRACTICE", "FINANCIAL IDENTITY THEFT OVER $ 300", "11", 7, 0.01, 0.01),
        ("0910", "MOTOR VEHICLE THEFT", "AUTOMOBILE", "07", 5, 0.04, 0.01),
        ("2826", "OTHER OFFENSE", "HARASSMENT BY ELECTRONIC MEANS", "26", 6, 0.02, 0.40),
        ("0610", "BURGLARY", "FORCIBLE ENTRY", "05", 4, 0.05, 0.02),
        ("031A", "ROBBERY", "ARMED - HANDGUN", "03", 4, 0.07, 0.01),
        ("2024", "NARCOTICS", "POSSESS - HEROIN (WHITE)", "18", 4, 0.99, 0.00),
        ("143A", "WEAPONS VIOLATION", "UNLAWFUL POSSESSION - HANDGUN", "15", 3, 0.70, 0.00),
        ("0281", "CRIMINAL SEXUAL ASSAULT", "NON-AGGRAVATED", "02", 1, 0.05, 0.20),
        ("0110", "HOMICIDE", "FIRST DEGREE MURDER", "01A", 0.3, 0.35, 0.06),
    ],
    columns=["iucr", "type", "description", "fbi", "weight", "arrest", "domestic"],
)
PLACES = {"STREET": 26, "APARTMENT": 18, "RESIDENCE": 16, "SIDEWALK": 7, "ALLEY": 2, "": 0.5}
PLACES |= {"SMALL RETAIL STORE": 3, "RESTAURANT": 2, "PARKING LOT / GARAGE (NON RESIDENTIAL)": 3}
STREETS = ["STATE ST", "HALSTED ST", "ASHLAND AVE", "WESTERN AVE", "KEDZIE AVE", "PULASKI RD"]
STREETS += ["CICERO AVE", "MICHIGAN AVE", "DAMEN AVE", "COTTAGE GROVE AVE", "RACINE AVE"]
STREETS += [f"{number}TH ST" for number in range(104, 121)]
# Latitude, longitude and spread of the busier parts of town.
DISTRICT_CENTRES = np.array(
    [(41.885, -87.64, 0.01), (41.88, -87.73, 0.02), (41.76, -87.63, 0.03), (41.95, -87.70, 0.025)]
)

# A column, and what a careless hand or a failed geocoder left in it.
DIRT = [
    ("Date", "not recorded"),
    ("Date", "03/14/1999 10:00:00 PM"),
    ("Date", "03/14/2199 10:00:00 PM"),
    ("Date", "02/30/2018 11:45:00 PM"),
    ("ID", ""),
    ("ID", "1.1E+07"),
    ("Primary Type", ""),
    ("Primary Type", " theft "),
    ("Primary Type", "CRIM SEXUAL ASSAULT"),
    ("IUCR", "486"),
    ("Arrest", "maybe"),
    ("Ward", "99"),
    ("Beat", "12.5"),
    ("Community Area", "0"),
    ("Latitude", "36.619446395"),
    ("FBI Code", "06,one field too many"),
]


def make_weather(days: int, seed: int) -> pd.DataFrame:
    """Daily weather in Celsius: the seasons, plus warm and cold spells that last some days."""
    random = np.random.default_rng(seed)
    dates = pd.date_range(FIRST_DAY, periods=days)
    spells = pd.Series(random.normal(0, 9, days)).ewm(alpha=0.35).mean().clip(-14, 11).to_numpy()
    temp = 11 - 14 * np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 20) / 365.25) + spells
    wet = random.random(days) < 0.35
    precip = wet * (0.1 + random.exponential(6, days))
    sky = np.where(wet, np.where(temp < 0, 0, 1), random.integers(2, 4, days))
    conditions = ["Snow, Overcast", "Rain, Partially cloudy", "Partially cloudy", "Clear"]
    descriptions = ["Grey with snow.", "Showers at times.", "Some cloud.", "Sunny all day."]
    return pd.DataFrame(
        {
            "name": "Made-up Chicago, IL",
            "datetime": dates.date,
            "tempmax": temp + random.uniform(2, 6, days),
            "tempmin": temp - random.uniform(2, 6, days),
            "temp": temp,
            "humidity": random.uniform(45, 75, days) + 20 * wet,
            "precip": precip,
            "snow": precip * (temp < 0),
            "windspeed": random.uniform(10, 40, days),
            "conditions": np.take(conditions, sky),
            "description": np.take(descriptions, sky),
        }
    ).round(1)


def crimes_per_day(weather: pd.DataFrame, rows: int, seed: int) -> np.ndarray:
    level = (
        WEEKDAY_LEVELS[pd.DatetimeIndex(weather["datetime"]).day_of_week]
        + EFFECT_PER_DEGREE * (weather["temp"] - weather["temp"].mean())
        + EFFECT_OF_WET_DAY * (weather["precip"] > 0)
    )
    return np.random.default_rng(seed).multinomial(rows, level / level.sum())


def write_crimes(path: Path, days: np.ndarray, seed: int, dirty_share: float = 0) -> None:
    """Writes one crime for each entry of `days`, as the portal's download spells it."""
    random = np.random.default_rng(seed)
    with path.open("wb") as file:
        for start in range(0, len(days), ROWS_PER_BLOCK):
            columns = _crime_columns(days[start : start + ROWS_PER_BLOCK], start, random)
            _add_dirt(columns, dirty_share, random)
            if start == 0:
                file.write(",".join(columns).encode() + b"\n")
            lines = pc.binary_join_element_wise(*columns.values(), ",")
            file.write("\n".join(lines.to_pylist()).encode() + b"\n")


def write_inputs(
    folder: Path, rows: int, days: int, seed: int = 1, dirty_share: float = 0, days_ahead: int = 0
) -> tuple[Path, Path]:
    """Writes a crime file and a weather file that belong together, and returns their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    crime_path, weather_path = folder / "CrimeData.csv", folder / "WeatherData.csv"
    weather = make_weather(days, seed)
    ahead = make_weather(days + days_ahead, seed)[days:]
    pd.concat([weather, ahead]).to_csv(weather_path, index=False, lineterminator="\n")
    crime_days = np.repeat(
        weather["datetime"].to_numpy("datetime64[s]"), crimes_per_day(weather, rows, seed)
    )
    write_crimes(crime_path, crime_days, seed, dirty_share)
    return crime_path, weather_path


def _crime_columns(
    days: np.ndarray, rows_before: int, random: np.random.Generator
) -> dict[str, pa.Array]:
    size = len(days)

    def draw(weights: object) -> np.ndarray:
        shares = np.array(weights, float)
        return random.choice(len(shares), size, p=shares / shares.sum())

    def located(values: pa.Array) -> pa.Array:
        return pc.if_else(has_point, values, "")

    offence = draw(OFFENCES["weight"])
    serial = rows_before + random.permutation(size)
    minute = np.where(
        random.random(size) < 0.6, random.integers(0, 4, size) * 15, random.integers(0, 60, size)
    )
    occurred = days + (draw(HOUR_LEVELS) * 60 + minute).astype("timedelta64[m]")
    updated = (
        days + random.integers(7, 10, size).astype("timedelta64[D]") + np.timedelta64(943, "m")
    )
    centre = DISTRICT_CENTRES[draw([2, 3, 4, 2])]
    latitude = random.normal(centre[:, 0], centre[:, 2]).clip(41.645, 42.02).round(9)
    longitude = random.normal(centre[:, 1], centre[:, 2]).clip(-87.9, -87.53).round(9)
    has_point = random.random(size) > 0.015
    north = (latitude - 41.64) / 0.385
    district = 1 + (north * 25).astype(int)
    street = _pick(STREETS, random.integers(0, len(STREETS), size))
    side = _pick(list("NSEW"), random.integers(0, 4, size))
    return {
        "ID": _digits(FIRST_ID + serial),
        "Case Number": _join("J", _pick(list("BCDEFGHJKLMNP"), serial // 10**6 % 13),
                             _digits(serial % 10**6, 6)),
        "Date": _portal_time(occurred),
        "Block": _join(_digits(random.integers(0, 130, size), 3), "XX ", side, " ", street),
        "IUCR": _pick(OFFENCES["iucr"], offence),
        "Primary Type": _pick(OFFENCES["type"], offence),
        "Description": _pick(OFFENCES["description"], offence),
        "Location Description": _pick(list(PLACES), draw(list(PLACES.values()))),
        "Arrest": _digits(random.random(size) < OFFENCES["arrest"].to_numpy()[offence]),
        "Domestic": _digits(random.random(size) < OFFENCES["domestic"].to_numpy()[offence]),
        "Beat": _digits(district * 100 + random.integers(11, 36, size), 4),
        "District": _digits(district, 3),
        "Ward": _digits(1 + (north * 50).astype(int)),
        "Community Area": _digits(77 - (north * 77).astype(int)),
        "FBI Code": _pick(OFFENCES["fbi"], offence),
        "X Coordinate": located(_digits((1_176_000 + (longitude + 87.63) * 272_000).astype(int))),
        "Y Coordinate": located(_digits((1_900_000 + (latitude - 41.88) * 364_000).astype(int))),
        "Year": _digits(pd.DatetimeIndex(days).year.to_numpy()),
        "Updated On": _portal_time(updated),
        "Latitude": located(_digits(latitude)),
        "Longitude": located(_digits(longitude)),
        "Location": located(_join('"(', _digits(latitude), ", ", _digits(longitude), ')"')),
    }  # fmt: skip


def _add_dirt(columns: dict[str, pa.Array], share: float, random: np.random.Generator) -> None:
    size = len(columns["ID"])
    kinds = np.full(size, -1)
    dirty = random.choice(size, round(size * share), replace=False)
    kinds[dirty] = np.arange(len(dirty)) % (len(DIRT) + 1)
    repeats_an_id = kinds == len(DIRT)
    columns["ID"] = columns["ID"].take((np.arange(size) - repeats_an_id) % size)
    for kind, (name, value) in enumerate(DIRT):
        columns[name] = pc.if_else(kinds == kind, value, columns[name])


def _pick(choices: "list[str] | pd.Series[str]", positions: np.ndarray) -> pa.Array:
    return pa.array([f'"{text}"' if "," in text else text for text in choices]).take(positions)


def _digits(values: np.ndarray, width: int = 0) -> pa.Array:
    return pc.utf8_lpad(pa.array(values).cast(pa.string()), width, "0")


def _join(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _portal_time(moments: np.ndarray) -> pa.Array:
    distinct = pa.array(moments.astype("datetime64[s]")).dictionary_encode()
    spelled = pc.strftime(distinct.dictionary, "%m/%d/%Y %I:%M:%S %p", locale="C")
    return spelled.take(distinct.indices)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=SAMPLE_ROWS)
    parser.add_argument("--days", type=int, default=SAMPLE_DAYS)
    parser.add_argument("--days-ahead", type=int, default=SAMPLE_DAYS_AHEAD, help="of weather")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dirty-share", type=float, default=0.013)
    write_inputs(**vars(parser.parse_args()))

"""Read the headers of weather files, as providers and people word them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

NOAA, GSOD, METEOSTAT = "NOAA", "GSOD", "Meteostat"

# A header counts only if it is made of these words alone, so `record high` and `feels like` never
# do. Each word stands for its key.
_WORDS = {
    "temp": "temperatures temperature temps temp tmp t2m",
    "max": "maximum max highest highs high hi tmax maxt thigh",
    "min": "minimum min lowest lows low lo tmin mint tlow",
    "mean": "average avg ave mean tavg avgt tave tmean",
    "F": "fahrenheit f",
    "C": "celsius centigrade c",
    "precip": "precipitation precip prcp",
    "rain": "rainfall",
    "snow": "snowfall snow",
    "humidity": "humidity hum rhum rh",
    "wind": "windspeed wind wspd wdsp awnd",
    "date": "datetime date obsdate observationdate",
    "amount": "total sum new inches inch in mm cm percent pct mph kmh kph knots kn ms",
    "": "daily actual observed local weather chicago air drybulb relative 2m 10m "
    "degrees degree deg",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_LONGEST_HEADER = 60

# For each column, the headers that can be it, as meanings in alphabetical order or, after `=`, as a
# spelling. A declared name or alias ranks with the first pattern, and an earlier pattern wins over
# a later one. Two headers of one rank stop the run.
_PATTERNS = {
    "datetime": ["=date", "date", "=yearmoda|=time|=timestamp|=dt|=([cemph]|ak)[sd]t"],
    "tempmax": ["max( temp)?"],
    "tempmin": ["min( temp)?"],
    "temp": ["mean|temp|mean temp"],
    "precip": ["=precip", "precip", "rain|=rain(mm|in|inch|inches)"],
    "snow": ["=snow", "snow"],
    "humidity": ["=humidity", "humidity", "humidity mean"],
    "windspeed": ["=windspeed", "wind", "max wind", "mean wind"],
    "conditions": ["=conditions", "=condition", "=events"],
    "name": ["=name", "=stationname", "=resolvedaddress", "=city(name)?", "=location", "=address"],
    "station": ["=station", "=stationid", "=stn", "=locationid"],
    "latitude": ["=latitude", "=lat"],
    "longitude": ["=longitude", "=lon|=long|=lng"],
}
_TEMPERATURES = ("tempmax", "tempmin", "temp")
_NOAA_NAMES = {"tmax", "tmin", "tavg"}
_OTHER_ZONES = re.compile("([emph]|ak)[sd]t")


def name_cells(cells: Sequence[str], declared: Sequence[str | None]) -> list[str | None]:
    """Return the column that each cell of a header is, given those that the schema knows."""
    claims = [(0, at, name) for at, name in enumerate(declared) if name]
    for at, cell in enumerate(cells):
        claims += [(rank, at, name) for name, rank in _claims(cell).items() if not declared[at]]
    names: list[str | None] = [None] * len(cells)
    best: dict[str, int] = {}
    for rank, at, name in sorted(claims):
        if best.setdefault(name, rank) == rank:
            names[at] = name
    spellings = [_spelling(cell) for cell in cells]
    if "datetime" not in names and {"year", "month", "mo"}.isdisjoint(spellings):
        # People call the date `Day`, and pandas leaves an index without a name.
        if "day" in spellings:
            names[spellings.index("day")] = "datetime"
        elif spellings[:1] in ([""], ["unnamed0"]) and sum(map(bool, names)) > 1:
            names[0] = "datetime"
    if _provider(spellings) == METEOSTAT and "snwd" not in spellings:
        # Its `snow` is the depth on the ground.
        return [None if name == "snow" else name for name in names]
    return names


def describe_file(rows: Sequence[Sequence[str]], cells: Mapping[str, str]) -> dict[str, str]:
    """Return what a header and the titles above it say about every row: unit, provider, place."""
    stated = {m for name in _TEMPERATURES for m in _meanings(_spelling(cells.get(name, ""))) or ()}
    facts = {
        "temp_unit": " and ".join(sorted(stated & {"C", "F"})),
        "provider": _provider([_spelling(cell) for cell in rows[-1]]),
    }
    # Weather Underground heads its dates with the station's time zone.
    if _OTHER_ZONES.fullmatch(_spelling(cells.get("datetime", ""))):
        facts["station"] = f"time zone {cells['datetime'].upper()}"
    for labels, values in pairwise(rows[:-1]):
        # Open-Meteo puts a small table about the place above the weather.
        about = dict(zip(map(_spelling, labels), values, strict=False))
        facts |= {name: about[name] for name in ("latitude", "longitude") if name in about}
    for title in rows[:-1]:
        # NOAA's Past Weather page names the station there.
        if station := re.match(r"(.+) \((\w{11})\)", ",".join(title)):
            facts |= {"name": station[1], "station": station[2]}
    return {name: value for name, value in facts.items() if value}


def _provider(spellings: Sequence[str]) -> str:
    names = set(spellings)
    if "prcp" in names and not names.isdisjoint({"temp", "max", "min"}) and "tmax" not in names:
        return GSOD
    if names.isdisjoint({*_NOAA_NAMES, "prcp"}):
        return ""
    # Meteostat shares NOAA's names, but has them in another order and beside others of its own.
    in_its_order = "tmin tmax prcp snow" in " ".join(spellings) and "station" not in names
    has_its_own = not names.isdisjoint({"time", "wspd", "wdir", "wpgt", "pres"})
    return METEOSTAT if in_its_order or has_its_own else NOAA


@lru_cache(maxsize=2**12)
def _claims(cell: str) -> dict[str, int]:
    """Return the columns that a cell could be, each with the rank of the pattern that says so."""
    spelling = _spelling(cell)
    # `loc` is a location, though `Lo (C)` has the same letters.
    meanings = set((cell.strip().lower() != "loc" and _meanings(spelling)) or ())
    forms = [f"={spelling}", " ".join(sorted(meanings - {"", "C", "F", "amount"}))]
    # As in `Max (mph)`, but not `Max in F`.
    is_amount = "amount" in meanings and meanings.isdisjoint("CF")
    return {
        column: rank
        for column, patterns in _PATTERNS.items()
        for rank, pattern in reversed(list(enumerate(patterns)))
        if any(re.fullmatch(pattern, form) for form in forms)
        and not (is_amount and column in _TEMPERATURES)
    }


def _spelling(cell: str) -> str:
    """Keep the plain letters and digits, so that no way of writing a degree sign matters."""
    return re.sub("[^a-z0-9]", "", normalize("NFKC", cell.replace("º", "")).lower())


@lru_cache(maxsize=2**12)
def _meanings(spelling: str) -> tuple[str, ...] | None:
    """Split a spelling into known words and return their meanings, or None if it has others."""
    if not spelling:
        return ()
    for end in range(len(spelling) if len(spelling) <= _LONGEST_HEADER else 0, 0, -1):
        if spelling[:end] in _MEANINGS and (rest := _meanings(spelling[end:])) is not None:
            return (_MEANINGS[spelling[:end]], *rest)
    return None

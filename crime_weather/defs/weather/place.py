"""Tell weather that is plainly not Chicago's, by where it says it is from and by its values."""

import math
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytz

from crime_weather.defs.weather.schema import TEMPERATURES
from crime_weather.lib.errors import DataError
from crime_weather.lib.schema import SOURCE
from crime_weather.lib.wording import counted, excerpt

PLACE_COLUMNS = ["name", "station", "latitude", "longitude"]
# The radius takes in Kenosha, Aurora and Valparaiso, but not Milwaukee or Rockford.
LOOP, RADIUS_KM = (41.88, -87.63), 100
# How many degrees Celsius two of the area's stations can typically differ over so many days, and
# on any one day. The lake cools its shore, and some stations read their thermometers at 7 a.m.
SHARED_DAYS, TYPICAL_DIFFERENCE, WIDEST_DIFFERENCE = (1, 7, 30), (10, 6, 3.5), 14

_HOME_STATES = {"il", "in", "wi", "illinois", "indiana", "wisconsin"}
_HOME_COUNTRY = r"\b(us|usa|united states( of america)?)$"
_HOME_ZIP = r"60\d{3}|46[34]\d\d|53[14]\d\d"
# The area's airports, by their ICAO code and by the WBAN number that ends NOAA's codes.
_HOME_AIRPORTS = re.compile(
    "KORD|KMDW|KCGX|KPWK|KDPA|KARR|KUGN|KGYY|KLOT|KIGQ|KJOT|KENW|KVPZ|94846|14819|94866|04838|"
    "94892|04808|14880|04807|04831|04879|14834|04845|04846|14855|14892|99999"
)
_OTHER_STATES = (
    "alabama|alaska|arizona|arkansas|california|colorado|connecticut|delaware|florida|georgia|"
    "hawaii|idaho|iowa|kansas|kentucky|louisiana|maine|maryland|massachusetts|michigan|minnesota|"
    "mississippi|missouri|montana|nebraska|nevada|new hampshire|new jersey|new mexico|new york|"
    "north carolina|north dakota|ohio|oklahoma|oregon|pennsylvania|rhode island|south carolina|"
    "south dakota|tennessee|texas|utah|vermont|virginia|washington|west virginia|wyoming|"
    "england|scotland|wales|united kingdom"
)
_FAR_IN_HOME_STATES = (
    "springfield|peoria|rockford|champaign|urbana|bloomington|decatur|moline|quincy|carbondale|"
    "indianapolis|fort wayne|evansville|south bend|lafayette|terre haute|"
    "milwaukee|madison|green bay|eau claire|la crosse"
)
# None of these also names a part of Chicago or a large suburb, as Austin and Aurora do.
_FAR_CITIES = (
    "new york|nyc|los angeles|houston|phoenix|philadelphia|san antonio|san diego|dallas|san jose|"
    "san francisco|jacksonville|columbus|charlotte|seattle|denver|washington d ?c|boston|nashville|"
    "detroit|portland|las vegas|memphis|louisville|baltimore|albuquerque|tucson|sacramento|"
    "kansas city|atlanta|omaha|raleigh|miami|minneapolis|tampa|new orleans|cleveland|honolulu|"
    "st louis|saint louis|pittsburgh|cincinnati|orlando|buffalo$|salt lake city|anchorage|"
    "des moines|oklahoma city|toronto|montreal|vancouver|mexico city|london|paris|berlin|madrid|"
    "barcelona|rome|amsterdam|dublin|vienna|moscow|istanbul|dubai|cairo|delhi|new delhi|mumbai|"
    "bangalore|singapore|bangkok|hong kong|beijing|shanghai|seoul|tokyo|sydney|melbourne"
)


def places_elsewhere(readings: pd.DataFrame) -> dict[str, str]:
    """Return each file that says it is from somewhere else, with the words that say so."""
    places = readings[[SOURCE, *PLACE_COLUMNS]].drop_duplicates().astype(object)
    found = (
        (source, place_elsewhere(*place))
        for source, *place in places.where(places.notna(), None).to_numpy()
    )
    return {source: words for source, words in found if words}


def place_elsewhere(
    name: str | None, station: str | None, latitude: float | None, longitude: float | None
) -> str | None:
    """Return the place in words, if it is plainly not Chicago. The surest evidence decides."""
    if point := re.fullmatch(r"(-?\d+\.\d+) ?, ?(-?\d+\.\d+)", name or ""):
        latitude, longitude, name = float(point[1]), float(point[2]), None
    if latitude is not None and longitude is not None:
        east = (longitude - LOOP[1]) * math.cos(math.radians(LOOP[0]))
        is_far = 111 * math.hypot(latitude - LOOP[0], east) > RADIUS_KM
        words = f"{latitude:g}, {longitude:g}"
        return (f"{excerpt(name)} at {words}" if name else words) if is_far else None
    for text in filter(None, (name, station)):
        if _is_far_code(text) or _is_far_name(text, may_be_zip=text is name):
            return excerpt(text)
        if "chicago" in text.lower():
            break
    return None


def check_files_agree(days: pd.DataFrame) -> None:
    """Stop if two files differ about the days they share by more than nearby stations can."""
    shared = days[days.duplicated("datetime", keep=False)].set_index("datetime")
    degrees = shared[list(TEMPERATURES)].astype("float64")
    files = dict(iter(degrees.groupby(shared[SOURCE].to_numpy(), sort=False)))
    spans = {name: (rows.index.min(), rows.index.max()) for name, rows in files.items()}
    unit = days["temp_unit"].iloc[0] if len(days) else "C"
    for one, other in combinations(files, 2):
        if spans[one][0] > spans[other][1] or spans[other][0] > spans[one][1]:
            continue
        apart = (files[one] - files[other]).abs().mean(axis="columns").dropna()
        celsius = apart / (1.8 if unit == "F" else 1)
        typical = np.interp(len(apart), SHARED_DAYS, TYPICAL_DIFFERENCE)
        if len(apart) and (celsius.median() > typical or celsius.max() > WIDEST_DIFFERENCE):
            raise DataError(
                f"{one} and {other} disagree by more than nearby stations can: by "
                f"{apart.max():.0f} °{unit} on {apart.idxmax()}, and typically by "
                f"{apart.median():.0f} over the {counted(len(apart), 'day')} that they share. "
                "Remove the one that is not Chicago's weather, or set CW_ALLOW_ANY_PLACE=1 to let "
                "the later file win."
            )


def _is_far_code(code: str) -> bool:
    code = code.removeprefix("GHCND:")
    if airport := re.fullmatch(r"(K[A-Z]{3})|(?:USW000|\d{6})(\d{5})", code):
        return not _HOME_AIRPORTS.fullmatch(airport[1] or airport[2])
    # NOAA's other codes start with the country, and then number the state. 00 is none.
    if re.fullmatch(r"[A-Z]{2}[A-Z0-9]\d{8}", code):
        return not re.match(r"USC00(00|11|12|47)|US[^C]", code)
    return code.startswith("time zone ")


def _is_far_name(name: str, may_be_zip: bool) -> bool:
    text = name.lower().replace(".", "").replace("_", " ").strip()
    # Without a comma, two letters are a state only before the country, as in NOAA's older names.
    text = re.sub(r"(?<!,) (\w\w) us$", r", \1", text)
    text = re.sub(_HOME_COUNTRY, "", text).strip(", ")
    if re.fullmatch(r"\d{5}(-\d{4})?", text):
        return may_be_zip and not re.match(_HOME_ZIP, text)
    town, *regions = (re.sub(r" \d{5}(-\d{4})?$", "", part.strip()) for part in text.split(","))
    at_home = not _HOME_STATES.isdisjoint(regions)
    countries = {country.lower() for country in pytz.country_names.values()}
    if not at_home and any(
        re.fullmatch(f"[a-z]{{2}}|{_OTHER_STATES}", region) or region in countries
        for region in regions[-1:]
    ):
        return True
    far = _FAR_IN_HOME_STATES if at_home else f"{_FAR_IN_HOME_STATES}|{_FAR_CITIES}"
    return "chicago" not in text and bool(re.match(rf"({far})\b", town))

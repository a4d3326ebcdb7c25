"""The main job for the portal's layout, row by row, with nothing but the standard library."""

import csv
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

RENAMED = {"CRIM SEXUAL ASSAULT": "CRIMINAL SEXUAL ASSAULT", "NON - CRIMINAL": "NON-CRIMINAL"}


def expected(crime_path, weather_path, unit="C"):
    """The merged rows, and the count of rows under each outcome."""
    return merged([_records(crime_path)], _records(weather_path), unit)


def merged(crime_files, readings, unit="C"):
    """The same for records: a list of them for each crime file in order, and the weather's."""
    weather = {date.fromisoformat(row["datetime"]): row for row in readings}
    counts, latest, cases, with_id = Counter(), {}, {}, set()
    for records in crime_files:
        own_cases = {}
        for record in records:
            counts["read"] += 1
            if (crime := _clean(record)) is None:
                counts["rejected"] += 1
            elif crime["ID"] is None:
                own_cases.setdefault(crime["Case Number"], []).append(crime)
            else:
                with_id.add(crime["Case Number"])
                if _updated(crime) >= _updated(latest.get(crime["ID"], crime)):
                    latest[crime["ID"]] = crime
        cases |= own_cases
    current = [*latest.values(), *(c for case in cases.keys() - with_id for c in cases[case])]
    rows = [c | _weather(weather[c["Date"]], unit) for c in current if c["Date"] in weather]
    counts["superseded"] = counts["read"] - counts["rejected"] - len(current)
    counts.update(published=len(rows), unmatched=len(current) - len(rows))
    return rows, counts


def _records(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def _updated(crime):
    return crime["Updated On"] or datetime.min


def _clean(record):
    if None in record or None in record.values():
        return None
    text = {name: value.strip() or None for name, value in record.items()}
    occurred = _moment(text["Date"])
    if not (occurred and text["Primary Type"] and (text.get("ID", "0") or "").isdigit()):
        return None
    if not date(2001, 1, 1) <= occurred.date() <= date.today() + timedelta(days=1):
        return None
    latitude, longitude = _number(text["Latitude"]), _number(text["Longitude"])
    if (latitude and not 41.6 <= latitude <= 42.1) or (longitude and not -88 <= longitude <= -87.5):
        latitude = longitude = None
    kind = text["Primary Type"].upper()
    return {
        "ID": int(text["ID"]) if "ID" in text else None,
        "Case Number": text["Case Number"],
        "Date": occurred.date(),
        "Block": text["Block"],
        "IUCR": text["IUCR"] and text["IUCR"].zfill(4),
        "Primary Type": RENAMED.get(kind, kind),
        "Description": text["Description"],
        "Location Description": text["Location Description"],
        "Arrest": {"true": True, "false": False}.get(text["Arrest"]),
        "Domestic": {"true": True, "false": False}.get(text["Domestic"]),
        "Beat": _whole(text["Beat"]),
        "District": _whole(text["District"]),
        "Ward": _whole(text["Ward"], range(1, 51)),
        "Community Area": _whole(text["Community Area"], range(1, 78)),
        "Year": occurred.year,
        "Updated On": _moment(text["Updated On"]),
        "Latitude": latitude,
        "Longitude": longitude,
        "Location": latitude and longitude and f"({latitude}, {longitude})",
        "Day": occurred.day,
        "Month": occurred.month,
        "Time of Crime": occurred.time(),
    }


def _weather(row, unit):
    return {
        "name": row["name"],
        "datetime": date.fromisoformat(row["datetime"]),
        **{
            name: Decimal(row[name]).quantize(Decimal("0.01"), ROUND_HALF_UP)
            for name in ("tempmax", "tempmin", "temp")
        },
        "conditions": row["conditions"] or None,
        "Weather_Description": row["description"] or None,
        "temp_unit": unit,
    }


def _moment(text):
    try:
        return datetime.strptime(text or "", "%m/%d/%Y %I:%M:%S %p")
    except ValueError:
        return None


def _number(text):
    try:
        return float(text or "")
    except ValueError:
        return None


def _whole(text, allowed=range(2**31)):
    number = _number(text)
    return (
        int(number)
        if number is not None and number.is_integer() and int(number) in allowed
        else None
    )

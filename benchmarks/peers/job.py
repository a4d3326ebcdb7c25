"""The main job, as every peer does it.

A peer types the columns, tidies codes, nulls impossible values and joins. It is spared what clean
inputs can do without: other spellings, repeated IDs, the log of issues and the guarded publish.
"""

import os

CRIME_FILE, WEATHER_FILE = os.environ["CRIME_FILE"], os.environ["WEATHER_FILE"]
PORTAL_TIME = "%m/%d/%Y %I:%M:%S %p"

CRIME_COLUMNS = [
    "ID", "Case Number", "Date", "Block", "IUCR", "Primary Type", "Description",
    "Location Description", "Arrest", "Domestic", "Beat", "District", "Ward", "Community Area",
    "Year", "Updated On", "Latitude", "Longitude", "Location",
]  # fmt: skip
TEMPERATURES = ["tempmax", "tempmin", "temp"]
WEATHER_COLUMNS = ["name", "datetime", *TEMPERATURES, "conditions", "description"]

RENAMED_TYPES = {"CRIM SEXUAL ASSAULT": "CRIMINAL SEXUAL ASSAULT", "NON - CRIMINAL": "NON-CRIMINAL"}
AREAS = {"Ward": (1, 50), "Community Area": (1, 77)}
LATITUDES, LONGITUDES = (41.6, 42.1), (-88.0, -87.5)

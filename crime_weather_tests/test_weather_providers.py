"""Weather as providers export it and as people head it, and weather from somewhere else."""

from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crime_weather.defs.weather.headers import name_cells
from crime_weather.defs.weather.place import place_elsewhere
from crime_weather_tests.rows import DAY, crime, weather, weather_days

READINGS = ("tempmax", "tempmin", "temp", "precip", "snow", "humidity", "windspeed", "temp_unit")
OPEN_METEO = (
    "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
    "{},180.0,-18000,America/Chicago,GMT-5\n\n"
    "time,weather_code (wmo code),temperature_2m_max (°C),temperature_2m_min (°C),"
    "temperature_2m_mean (°C),apparent_temperature_max (°C),precipitation_sum (mm),rain_sum (mm),"
    "snowfall_sum (cm),precipitation_hours (h),"
    "wind_speed_10m_max (km/h),wind_gusts_10m_max (km/h)\n"
    "2022-07-20,61,30,20,25,33,2.5,2.4,0.00,3,14,30\n"
)
UNDERGROUND = (
    "{},Max TemperatureF,Mean TemperatureF,Min TemperatureF,Max Dew PointF,MeanDew PointF,"
    "Max Humidity, Mean Humidity, Min Humidity, Max Wind SpeedMPH, Mean Wind SpeedMPH,"
    " Max Gust SpeedMPH,PrecipitationIn, CloudCover, Events, WindDirDegrees<br />\n"
    "2022-7-20,86,77,68,60,55,90,70,50,18,9,25,T,4,Rain,200<br />\n"
)
PAST_WEATHER = (
    '"{}"\nDate,TAVG (Degrees Fahrenheit),TMAX (Degrees Fahrenheit),TMIN (Degrees Fahrenheit),'
    "PRCP (Inches),SNOW (Inches),SNWD (Inches)\n2022-07-20,77,86,68,0.5,0,3\n"
)
# Each file, and its readings.
EXPORTS = {
    "Open-Meteo": (OPEN_METEO.format("41.9,-87.6"), (30, 20, 25, 2.5, 0, None, 14, "C")),
    "Open-Meteo's client": (
        ",date,temperature_2m_mean,relative_humidity_2m_mean\n0,2022-07-20 05:00:00+00:00,25,60\n",
        (None, None, 25, None, None, 60, None, "C"),
    ),
    "Meteostat's chosen columns": (
        "date,tavg,tmin,tmax,prcp,snow\n2022-07-20 00:00:00,25,20,30,1,100\n",
        (30, 20, 25, 1, None, None, None, "C"),
    ),
    "Meteostat's bulk files": (
        "year,month,day,temp,temp_source,tmin,tmin_source,tmax,rhum,prcp,snwd,wspd,pres\n"
        "2022,7,20,25,metar,20,metar,30,60,1,100,12,1015\n",
        (30, 20, 25, 1, None, 60, 12, "C"),
    ),
    "GSOD": (
        '"STATION","DATE","LATITUDE","LONGITUDE","TEMP","TEMP_ATTRIBUTES","WDSP","MXSPD","MAX",'
        '"MAX_ATTRIBUTES","MIN","PRCP","SNDP"\n"72530094846","2022-07-20","41.99","-87.93",'
        '"  77.0","24","999.9"," 12.0","  86.0","*","9999.9","99.99","999.9"\n',
        (86, None, 77, None, None, None, None, "F"),
    ),
    "GSOD's older files": (
        "STN---,WBAN , YEARMODA,   TEMP,  ,  WDSP,  , MXSPD,   MAX  ,  MIN  ,PRCP  ,SNDP ,\n"
        "725300,94846, 20220720,   77.0,24,   3.5,24,   9.9,   86.0*,  68.0 , 0.25G,999.9,\n",
        (86, 68, 77, 0.25, None, None, 3.5, "F"),
    ),
    "GSOD from BigQuery": (
        "stn,year,mo,da,temp,count_temp,max,flag_max,min,prcp\n725300,2022,07,20,77,24,86,*,68,99.99\n",
        (86, 68, 77, None, None, None, None, "F"),
    ),
    "GSOD renamed": (
        "date,mean_temp,precipitation\n2022-07-20,77,99.99\n",
        (None, None, 77, None, None, None, None, "F"),
    ),
    "a deluge in millimetres": (
        "datetime,temp,precip\n2022-07-20,25,99.99\n",
        (None, None, 25, 99.99, None, None, None, "C"),
    ),
    "Weather Underground": (UNDERGROUND.format("CDT"), (86, 68, 77, 0, None, 70, 18, "F")),
    "records and normals": (
        "date,actual_mean_temp,actual_min_temp,actual_max_temp,average_min_temp,average_max_temp,"
        "record_min_temp,record_max_temp,actual_precipitation,average_precipitation\n"
        "2022-7-20,77,68,86,66,84,50,101,0.5,0.12\n",
        (86, 68, 77, 0.5, None, None, None, "F"),
    ),
    "NOAA in tenths": (
        "STATION,DATE,AWND,PRCP,SNOW,TMAX,TMIN,TAVG\nUSW00094846,2022-07-20,45,25,0,306,194,-9999\n",
        (Decimal("30.6"), Decimal("19.4"), None, 2.5, 0, None, 4.5, "C"),
    ),
    "NOAA's Past Weather": (
        PAST_WEATHER.format("CHICAGO MIDWAY AIRPORT, IL US (USW00014819)"),
        (86, 68, 77, 0.5, 0, None, None, "F"),
    ),
    "NOAA's days among its hours": (
        "DATE,HourlyDryBulbTemperature,DailyMaximumDryBulbTemperature,DailyPrecipitation\n"
        "2022-07-20T00:51:00,70,,\n2022-07-20T23:59:00,,86,T\n",
        (86, None, None, 0, None, None, None, "F"),
    ),
    "typed by hand": (
        "Day,Hi (ºF),Lo (ºF),Feels like,Rainfall,New snow\n07/20/2022,86°,68°,95°,  T,M\n",
        (86, 68, None, 0, None, None, None, "F"),
    ),
    "a date without a header": (
        ",Temp(℃),Precip.(mm)\n2022-07-20,25,1\n",
        (None, None, 25, 1, None, None, None, "C"),
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_readings(project, export):
    text, expected = EXPORTS[export]
    (day,) = project.formatted_weather(text)
    assert (day["datetime"], *(day[name] for name in READINGS)) == (DAY, *expected)


WORDS = {
    "tempmax": ["high", "Max", "maximum", "HI"],
    "tempmin": ["low", "Min", "minimum"],
    "temp": ["mean", "Avg", "average"],
}


@st.composite
def headers(draw):
    column = draw(st.sampled_from(list(WORDS)))
    words = [draw(st.sampled_from(WORDS[column]))]
    words += draw(st.sets(st.sampled_from(["temp", "Temperature", "daily"]), max_size=1))
    unit = draw(st.sampled_from(["", " (°F)", "_c", " in Celsius", " [deg F]", "F"]))
    return column, draw(st.sampled_from(["", " ", "_", "."])).join(
        draw(st.permutations(words))
    ) + unit


@given(headers(), st.sampled_from(["record", "normal", "feels like", "apparent", "dew", "gust"]))
def test_words_for_a_temperature_count_in_any_order_but_not_beside_others(header, other):
    column, cell = header
    cells = ["date", cell, f"{other} {cell}", f"{cell} {other}"]
    assert name_cells(cells, [None] * 4) == ["datetime", column, None, None]


@pytest.mark.parametrize("cell", ["Average High", "Max (mph)", "loc", "TOBS", "temp_day", "ft"])
def test_a_header_that_only_looks_like_a_temperature(cell):
    assert name_cells(["date", cell], [None] * 2) == ["datetime", None]


def test_a_unit_in_the_header_settles_what_the_values_leave_open(project):
    for unit, setting in ("CF", "FC"):
        text = f"date,high ({unit}),low ({unit})\n2022-01-15,12,4\n"
        assert project.formatted_weather(text, temp_unit=setting)[0]["temp_unit"] == unit


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,high,max_temp\n2022-07-20,86,85\n", "two columns claim to be tempmax"),
        ("DATE,TMAX,TMIN\n2022-01-15,99,85\n", "fit Chicago's seasons in neither"),
        ("date,high_c\n2022-07-20,86\n", "says Celsius, but its temperatures fit"),
        ("date,high_f,low_c\n2022-07-20,86,20\n", "some temperatures are in Celsius and others"),
        ("date,record_high,normal_low\n2022-07-20,101,66\n", "no column tempmax or tempmin"),
        (OPEN_METEO.format("52.5,13.4"), "the weather of 52.5, 13.4, which is not in or near"),
        (UNDERGROUND.format("PDT"), "the weather of 'time zone PDT'"),
        (PAST_WEATHER.format("BOSTON, MA US (USW00014739)"), "the weather of 'BOSTON, MA US'"),
        (weather_days(name="Miami, FL"), "set CW_ALLOW_ANY_PLACE=1"),
        ([weather(name="chicago"), weather(name="Chicago", temp="24")], "Exports that overlap"),
        (
            "lat,lon,date,high\n41.9,-87.6,2022-07-20,86\n41.8,-87.7,2022-07-20,87\n",
            "several points",
        ),
    ],
)
def test_an_export_that_stops(project, text, cause):
    message = project.stops([crime()], text)
    assert message.startswith("weather.csv: ")
    assert cause in message


def test_a_day_repeated_under_another_spelling_of_the_place_counts_once(project):
    assert len(project.formatted_weather([weather(name="chicago"), weather(name="Chicago")])) == 1


@pytest.mark.parametrize(
    "name",
    [
        *("Chicago,United States", "chicago", "O'Hare", "Midway", "KORD", "home", "Austin"),
        *("Evanston, IL, United States", "Geneva, Illinois", "Gary, IN", "Michigan City, IN"),
        *("Milwaukee Ave, Chicago", "Phoenix, IL", "Buffalo Grove", "Oak Park, IL 60302, USA"),
        *("60601", "60666, USA", "41.88,-87.63", "CHICAGO MIDWAY AP 3 SW IL US", "Kenosha, WI"),
        *("BARRINGTON 3 SW, IL US", "USW00094846", "72534014819", "USC00111577", "Cook County"),
    ],
)
def test_suburbs_airports_and_zip_codes_are_chicago(name):
    assert place_elsewhere(name, None, None, None) is None


@pytest.mark.parametrize(
    "name",
    [
        *("Moorhead, MN, United States", "denver,co", "New York City", "London", "Lyon, France"),
        *(
            "Springfield, IL",
            "Milwaukee, WI",
            "Aurora, Colorado",
            "Chicago Park, CA",
            "LERWICK, UK",
        ),
        *("10001", "34.05,-118.24", "KJFK", "YAKIMA AIRPORT WA US", "USW00094728", "NLE00109300"),
        "Boise, ID 83702, USA",
    ],
)
def test_other_places_are_not(name):
    assert place_elsewhere(name, None, None, None)


def test_coordinates_decide_before_a_name_and_a_name_before_a_code():
    assert place_elsewhere("Lucknow, IN", None, 26.8, 80.9) == "'Lucknow, IN' at 26.8, 80.9"
    assert place_elsewhere("Madison Street", None, 41.88, -87.65) is None
    assert place_elsewhere("Chicago", "USC00000000", None, None) is None
    assert place_elsewhere(None, "72534", None, None) is None


def test_files_may_differ_as_nearby_stations_do_and_no_more(project):
    def warmer(degrees, count=40):
        days = weather_days(count, date(2022, 6, 20), name="")
        names = ("tempmax", "tempmin", "temp")
        return [day | {name: f"{float(day[name]) + degrees:.1f}" for name in names} for day in days]

    project.write("w/a.csv", warmer(0))
    for degrees, count in [(2, 40), (8, 1)]:
        project.write("w/b.csv", warmer(degrees, count))
        first = project.formatted_weather(weather_source="w")[0]
        assert str(first["temp"]) == warmer(degrees)[0]["temp"] + "0"
    for degrees, count in [(5, 40), (-12, 1)]:
        project.write("w/b.csv", warmer(degrees, count))
        message = project.stops([crime()], weather_source="w")
        assert message.startswith("a.csv and b.csv disagree by more than nearby stations can")


def test_tenths_near_freezing_are_not_taken_for_fahrenheit(project):
    highs = [22, 61, 17, 50, 6, 56, 11, 44]
    text = "DATE,TMAX\n" + "".join(f"2022-01-{n},{high}\n" for n, high in enumerate(highs, 10))
    days = project.formatted_weather(text)
    assert [(day["tempmax"] * 10, day["temp_unit"]) for day in days] == [(h, "C") for h in highs]

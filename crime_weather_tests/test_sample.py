"""The made-up sample, and the rules that keep it apart from real data."""

from benchmarks import generate
from crime_weather.shipped_files import SAMPLE
from crime_weather_tests import reference
from crime_weather_tests.project import in_order
from crime_weather_tests.rows import crimes

NO_SOURCES = {"crime_source": None, "weather_source": None}


def test_the_sample_is_small_and_has_every_kind_of_dirt(project):
    account = project.publish(**NO_SOURCES).account
    expected, _ = reference.expected(SAMPLE / "CrimeData.csv", SAMPLE / "WeatherData.csv")
    assert project.merged() == in_order(expected)
    assert min(account.rejected, account.superseded, account.nulled) > 0
    assert sum(path.stat().st_size for path in SAMPLE.glob("*Data.csv")) < 1_000_000


def test_a_seed_gives_the_same_files(tmp_path):
    first, again, other = (
        generate.write_inputs(tmp_path / str(n), 200, 20, seed)[0].read_bytes()
        for n, seed in enumerate([1, 1, 2])
    )
    assert first == again != other


def test_real_data_replaces_the_sample_and_never_the_reverse(project):
    project.publish(**NO_SOURCES)
    project.publish(crimes(2))
    assert "never replaces" in project.stops(**NO_SOURCES, allow_shrink=True)
    named = {"crime_source": SAMPLE / "CrimeData.csv", "weather_source": SAMPLE / "WeatherData.csv"}
    assert "never replaces" in project.stops(**named)
    assert len(project.merged()) == 2


def test_the_sample_goes_only_to_the_default_file(project):
    message = project.stops(**NO_SOURCES, database_url="duckdb:///other.duckdb")
    assert "only to the default DuckDB file" in message
    assert not (project.folder / "other.duckdb").exists()


def test_one_real_source_is_never_paired_with_the_sample(project):
    project.write("data/CrimeData.csv", crimes(2))
    assert "WeatherData.csv: no such file" in project.stops(**NO_SOURCES)
    project.write("data/WeatherData.csv", (project.folder / "weather.csv").read_text())
    assert project.publish(**NO_SOURCES).account.published == 2


def test_the_sample_is_known_by_its_content(project):
    project.publish(crimes(2))
    real_weather = (project.folder / "weather.csv").read_bytes()
    crime, weather = ((SAMPLE / f"{name}Data.csv").read_bytes() for name in ("Crime", "Weather"))
    assert "never replaces" in project.stops(
        crime.replace(b"\n", b"\r\n"), b"".join(weather.splitlines(True)[:-14])
    )
    message = project.stops(crimes(2, day=generate.FIRST_DAY))
    assert message.startswith("weather.csv is the made-up sample, which must not be joined")
    project.write("w/copy.csv", weather)
    project.write("w/real.csv", real_weather)
    assert "copy.csv is the made-up sample" in project.stops(weather_source="w")
    assert len(project.merged()) == 2

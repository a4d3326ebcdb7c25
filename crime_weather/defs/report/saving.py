"""Keep the page of the sample apart from that of real data."""

from pathlib import Path

from crime_weather.lib.files import write_atomically

REPORT_FILE, SAMPLE_REPORT_FILE = "report.html", "sample-report.html"
SAMPLE_BANNER = "<strong>This is the made-up sample."


def save_page(folder: Path, text: str, is_sample: bool) -> Path:
    """Write the page, and return where. The sample's never replaces a real one."""
    path = folder / REPORT_FILE
    if is_sample and path.is_file() and SAMPLE_BANNER not in path.read_text("utf-8", "replace"):
        path = folder / SAMPLE_REPORT_FILE
    write_atomically(path, text)
    return path


def latest_page(folder: Path) -> Path | None:
    """Return the page that the latest run wrote."""
    pages = filter(Path.is_file, [folder / REPORT_FILE, folder / SAMPLE_REPORT_FILE])
    return max(pages, key=lambda path: path.stat().st_mtime_ns, default=None)

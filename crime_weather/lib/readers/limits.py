"""Limit what a file may be, far above real use, so that memory stays bounded."""

from crime_weather.lib.errors import DataError

MB = 2**20
LINE_BYTES = MB
# Arrow's text columns hold less than twice this.
MOST_BATCH_BYTES = 1024 * MB
COLUMNS = 2_000
ROWS_ABOVE_HEADER = 100
# Real files shrink to a fifth or a tenth.
UNPACK_RATIO, ALWAYS_UNPACKED_BYTES = 100, 256 * MB
# A workbook is held in memory. A full sheet of 20 columns unpacks to under half of this.
WORKBOOK_BYTES, SHEET_CELLS = 2048 * MB, 100_000_000

LINE_TOO_LONG = (
    f"a line is longer than the limit of {LINE_BYTES // MB} MB, so this is not a table of text. "
    "Export it again as CSV."
)
VALUE_TOO_LONG = (
    f"a value is longer than the limit of {LINE_BYTES // MB} MB. Export it without that column."
)


def most_unpacked(packed_bytes: int) -> int:
    return max(ALWAYS_UNPACKED_BYTES, UNPACK_RATIO * packed_bytes)


def check_unpacked(name: str, unpacked_bytes: int, limit: int) -> None:
    if unpacked_bytes > limit:
        raise DataError(
            f"{name}: it unpacks to more than the limit of {limit // MB:,} MB for a file of its "
            "kind and size. If it is sound, unpack it or save it as CSV, and use that."
        )

"""Parse text into typed values. What is blank or unreadable comes out null."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from functools import wraps
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from crime_weather.lib.frames import bytes_of, has_byte_up_to
from crime_weather.lib.schema import BIGINT, BOOLEAN, DECIMAL, DOUBLE, INTEGER, TEXT

Parser = Callable[[pa.Array], pa.Array]

# What pandas, R, Excel and databases write for a missing number, date or boolean.
BLANKS = pa.array(["", "nan", "null", "n/a", "na", "none", "nat", "#n/a", "<na>", "\\n"])
# The same in text, where only programs' own spellings count: `Null` and `N/A` may be meant.
TEXT_BLANKS = pa.array(["", "NULL", "null", "NA", "NaN", "nan", "None", "#N/A", "<NA>", "\\N"])
_LONGEST_BLANK = 4
# Access writes -1, and Excel the word in the language of whoever saved the file.
TRUE_WORDS = ["true", "t", "y", "yes", "1", "1.0", "1,0", "-1"]
TRUE_WORDS += ["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "prawda"]
FALSE_WORDS = ["false", "f", "n", "no", "0", "0.0", "0,0"]
FALSE_WORDS += ["falsch", "faux", "falso", "onwaar", "fałsz"]

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
# Negative numbers in a spreadsheet's accounting formats.
_ACCOUNTING = r"^(?:\(([\d.]+)\)|([\d.]+)-)$"
# One point is a decimal point, so points group digits only where there are several.
_GROUPED = r"^[1-9]\d{0,2}(([, ']\d{3})+(\.0+)?|(\.\d{3}){2,}(,0+)?)$"
# Beside such a value, though, one point before three digits groups them too.
_POINTS_GROUP = r"^[1-9]\d{0,2}(\.\d{3}){2,}$"
_LONGEST_BIGINT = 18


def per_distinct(parse: Parser) -> Parser:
    """Parse each distinct text once, which is far quicker for a column of few values."""

    @wraps(parse)
    def parse_column(text: pa.Array) -> pa.Array:
        encoded = text.dictionary_encode()
        return parse(encoded.dictionary).take(encoded.indices)

    return parse_column


def as_categories(parse: Parser, text: pa.Array) -> pa.DictionaryArray:
    """Parse each distinct text once, and keep each distinct result once."""
    return per_distinct(lambda distinct: parse(distinct).dictionary_encode())(text)


def only_where(keep: pa.Array, values: pa.Array) -> pa.Array:
    if keep.true_count == len(keep):
        return values
    return pc.if_else(keep, values, pa.scalar(None, values.type))


def is_blank(text: pa.Array) -> pa.Array:
    """Tell whether a number, date or boolean is missing, as opposed to unreadable."""
    return pc.is_in(pc.ascii_lower(pc.utf8_trim_whitespace(text)), BLANKS)


def unless_blank(text: pa.Array, values: pa.Array) -> pa.Array:
    return only_where(pc.invert(is_blank(text)), values)


def as_ascii(text: pa.Array) -> pa.Array:
    """Trim, and spell no-break spaces, wide digits and typographic minus signs plainly."""

    def plain(value: str) -> str:
        value = normalize("NFKC", value).replace("\N{MINUS SIGN}", "-")
        return value.encode("ascii", "replace").decode()

    return pc.ascii_trim_whitespace(_outside_ascii(text, plain))


def parse_text(text: pa.Array) -> pa.Array:
    """Tidy text, keeping every word. Only what is empty comes out null."""
    text = _tidied(text)
    return only_where(pc.not_equal(pc.binary_length(text), 0), text)


def parse_label(text: pa.Array) -> pa.Array:
    """Tidy text, and take `NULL`, `NA` and their like for a missing value."""
    text = _tidied(text)
    short = pc.less_equal(pc.binary_length(text), _LONGEST_BLANK)
    if not short.true_count:
        return text
    blank = pc.replace_with_mask(short, short, pc.is_in(text.filter(short), TEXT_BLANKS))
    return only_where(pc.invert(blank), text)


def parse_code(text: pa.Array) -> pa.Array:
    """Parse text, without the `.0` that pandas puts on a whole number. `1,000` is not that."""
    code = parse_text(text)
    if not any(pc.match_substring(code, point).true_count for point in ".,"):
        return code
    return pc.replace_substring_regex(code, r"^(\d+)[.,]00?$", r"\1")


def parse_key(text: pa.Array) -> pa.Array:
    """Parse a code that rows are matched by, for which `NULL` and its like must not pass."""
    return unless_blank(text, parse_code(text))


@per_distinct
def parse_boolean(text: pa.Array) -> pa.Array:
    words = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    true = pc.is_in(words, pa.array(TRUE_WORDS))
    return only_where(pc.or_(true, pc.is_in(words, pa.array(FALSE_WORDS))), true)


def parse_bigint(text: pa.Array) -> pa.Array:
    plain = pc.and_(
        pc.ascii_is_decimal(text), pc.less_equal(pc.binary_length(text), _LONGEST_BIGINT)
    )
    numbers = only_where(plain, text).cast(BIGINT)
    if not numbers.null_count:
        return numbers
    dressed = pc.invert(plain)
    return pc.replace_with_mask(numbers, dressed, _parse_dressed_whole(text.filter(dressed)))


@per_distinct
def parse_integer(text: pa.Array) -> pa.Array:
    numbers = parse_bigint(text)
    return only_where(pc.less(pc.abs(numbers), 2**31), numbers).cast(INTEGER)


def parse_double(text: pa.Array) -> pa.Array:
    try:
        numbers = only_where(pc.not_equal(pc.binary_length(text), 0), text).cast(DOUBLE)
    except pa.ArrowInvalid:
        numbers = _number_text(text).cast(DOUBLE)
    return only_where(pc.is_finite(numbers).fill_null(True), numbers)


@per_distinct
def parse_decimal(text: pa.Array) -> pa.Array:
    """Round from the text, since a float holds 2.675 as 2.67499..."""
    step, too_large = Decimal(10) ** -DECIMAL.scale, 10 ** (DECIMAL.precision - DECIMAL.scale) - 1

    def rounded(digits: str | None) -> Decimal | None:
        if digits is None or abs(Decimal(digits)) > too_large:
            return None
        return Decimal(digits).quantize(step, ROUND_HALF_UP)

    return pa.array(map(rounded, _number_text(text).to_pylist()), DECIMAL)


PARSERS: dict[pa.DataType, Parser] = {
    TEXT: parse_label,
    BOOLEAN: parse_boolean,
    INTEGER: parse_integer,
    BIGINT: parse_bigint,
    DOUBLE: parse_double,
    DECIMAL: parse_decimal,
}


def _tidied(text: pa.Array) -> pa.Array:
    """Trim, and give text that looks the same the same bytes, so that it groups together."""
    text = text.fill_null("")
    if has_byte_up_to(text, "\0"):
        # Padding from fixed-width exports, which PostgreSQL cannot store.
        text = pc.replace_substring(text, "\0", "")
    text = _outside_ascii(text, lambda v: normalize("NFC", v).replace("\xa0", " ").strip())
    return pc.ascii_trim_whitespace(text) if has_byte_up_to(text, " ") else text


def _outside_ascii(text: pa.Array, respell: Callable[[str], str]) -> pa.Array:
    if bytes_of(text).max(initial=0) < 128:
        return text
    unusual = pc.invert(pc.string_is_ascii(text))
    respell_all = per_distinct(lambda values: pa.array(map(respell, values.to_pylist()), TEXT))
    return pc.replace_with_mask(text, unusual, respell_all(text.filter(unusual)))


def _number_text(text: pa.Array) -> pa.Array:
    digits = pc.replace_substring(as_ascii(text), ",", ".")
    readable = pc.match_substring_regex(digits, _NUMBER)
    if pc.match_substring_regex(digits.filter(pc.invert(readable)), _ACCOUNTING).true_count:
        return _number_text(pc.replace_substring_regex(digits, _ACCOUNTING, r"-\1\2"))
    return only_where(readable, digits)


def _parse_dressed_whole(text: pa.Array) -> pa.Array:
    """Parse whole numbers as spreadsheets spell them: `25.0`, `13,311,263`, `2.5E+01`."""
    text = as_ascii(text)
    grouped = pc.match_substring_regex(text, _GROUPED)
    if grouped.true_count and pc.match_substring_regex(text, _POINTS_GROUP).true_count:
        grouped = pc.or_(grouped, pc.match_substring_regex(text, r"^[1-9]\d{0,2}\.\d{3}$"))
    if grouped.true_count:
        bare = pc.replace_substring_regex(text.filter(grouped), r"[., ']([0-9]{3})", r"\1")
        text = pc.replace_with_mask(text, grouped, bare)
    scientific = pc.match_substring_regex(text, r"^\d[.,]\d+[eE]\+?\d{1,2}$")
    if scientific.true_count:
        spelled_out = pa.array(map(_all_digits, text.filter(scientific).to_pylist()), TEXT)
        text = pc.replace_with_mask(text, scientific, spelled_out)
    whole = pc.match_substring_regex(text, rf"^-?\d{{1,{_LONGEST_BIGINT}}}([.,]0*)?$")
    no_fraction = pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".,")
    digits = pc.if_else(pc.match_substring_regex(text, "[.,]"), no_fraction, text)
    return only_where(whole.fill_null(False), digits).cast(BIGINT)


def _all_digits(scientific: str) -> str | None:
    """Spell out a number such as `1.2345678E+07`, unless it has lost digits, as `1.2E+07` has."""
    number = Decimal(scientific.replace(",", "."))
    return f"{number:f}" if int(number.as_tuple().exponent) <= 0 else None

"""Hold a user's query to reading. SQL Server has no read-only transaction to do that."""

import re

from crime_weather.lib.errors import DataError

# Comments, text, quoted names and numbers come first, so that only bare words are captured.
_TOKEN = re.compile(
    r"""--[^\r\n]*|/\*(?:(?!/\*).)*?\*/|'(?:[^']|'')*'|"(?:[^"]|"")*"|\[(?:[^\]]|\]\])*\]"""
    r"|0x[0-9a-f]*|\d+\.?\d*(?:e[+-]?\d*)?|(next\s+value\b|[\w@#]+|/\*)",
    re.IGNORECASE | re.DOTALL,
)
# T-SQL needs no semicolon between statements, so each word that can start one is named.
_CHANGING = re.compile(
    r"insert|update(text)?|writetext|delete|merge|into|truncate|create|alter|drop|add|grant|revoke"
    r"|deny|exec(ute)?|begin|commit|rollback|save|set(user)?|declare|use|dbcc|backup|restore|kill"
    r"|shutdown|reconfigure|checkpoint|waitfor|trigger|conversation|send|receive|bulk"
    r"|open(query|rowset|datasource)|next\s+value|/\*",
    re.IGNORECASE,
)


def check_changes(query: str) -> None:
    words = [word for word in _TOKEN.findall(query) if word]
    refused = [word for word in words if _CHANGING.fullmatch(word)]
    if not words or words[0].upper() not in ("SELECT", "WITH"):
        refused.insert(0, words[0] if words else "nothing")
    if refused:
        raise DataError(
            f"The query may only read, but it has {refused[0].upper()}. Make it one SELECT, "
            "and put a column of that name in [brackets]."
        )

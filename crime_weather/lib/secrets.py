"""Keep passwords, keys and signatures out of everything that is shown or stored."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote, urlsplit

# A URL's password, or a key or signature among other fields.
_SECRET_PART = re.compile(r"://[^:]*:(.+)@|(?i:password|pwd|key|sig|token)=([^;&]+)", re.DOTALL)
# The same where an address belongs, even with its scheme left off.
_CREDENTIALS = re.compile(r"(?i)[?&;]\w*(password|pwd|key|sig|signature|token)=|^[^/\\]{2,}:.*@")
_BLOB_ADDRESS = re.compile(r"az://[\w$-]+(/.*)?", re.DOTALL)
# A shorter one would blot out ordinary words, and so give itself away.
_SHORTEST_SECRET = 6


def redact(text: str, secrets: Iterable[str]) -> str:
    """Blot secrets out of a text. Of a secret that is a URL, only the credentials go."""
    parts = set()
    for secret in secrets:
        parts |= {part for found in _SECRET_PART.findall(secret) for part in found}
        parts |= set() if "://" in secret else {secret.strip("\"'")}
    spellings = {spell(part) for part in parts for spell in (str, unquote, quote, quote_plus)}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= _SHORTEST_SECRET:
            text = text.replace(spelling, "***")
    return text


def is_refused_url(address: str) -> bool:
    """Tell whether a source or an output is neither a path nor `az://`, or holds credentials.

    Such an address must never be quoted.
    """
    if "://" in address and not _BLOB_ADDRESS.fullmatch(address):
        return True
    return bool(_CREDENTIALS.search(address.removeprefix("az://")))


def hides_its_host(url: str) -> bool:
    """Tell whether an unencoded password would make a part of itself pass for the host or path."""
    try:
        authority = urlsplit(url).netloc
    except ValueError:
        return True
    return url.count("@") > authority.count("@") or "\\" in authority


def hides_its_password(database_url: str) -> bool:
    """Tell whether SQLAlchemy would take a part of a password for the host or the database.

    It ends the password at its first `@`, and may take a port and a query for a password too.
    """
    rest = database_url.partition("://")[2]
    if rest.startswith("/"):
        return False
    if login := re.fullmatch(r"[^:/]*:([^@]*)@(.*)", rest, re.DOTALL):
        return "@" in login[2] or bool(re.match(r"\d*(/[^?]*)?\?\w+=", login[1]))
    return bool(re.match(r"[^:?]*/[^?]*:.*@", rest, re.DOTALL))

"""Run SoQL on a Socrata data set: through SODA 3 with a token, and SODA 2.1 without one."""

from collections.abc import Mapping

import pyarrow as pa

from crime_weather.lib.sources.feeds.client import Client


def endpoint(host: str, data_set: str, has_token: bool) -> str:
    path = f"api/v3/views/{data_set}/query.json" if has_token else f"resource/{data_set}.csv"
    return f"{host.rstrip('/')}/{path}"


def select(
    client: Client,
    columns: Mapping[str, str],
    where: str,
    group: str = "",
    order: str = "",
    limit: int = 1,
) -> pa.Table:
    """Try a query once. `columns` gives the expression for each name."""
    chosen = ",".join(n if n == value else f"{value} AS {n}" for n, value in columns.items())
    if client.url.endswith(".csv"):
        query = {"$select": chosen, "$where": where, "$group": group, "$order": order}
        given = {name: value for name, value in query.items() if value}
        return client.get({**given, "$limit": limit}, list(columns))
    clauses = {"SELECT": chosen, "WHERE": where, "GROUP BY": group, "ORDER BY": order}
    request = {
        "query": " ".join(f"{word} {value}" for word, value in clauses.items() if value),
        # Always the first page, since later ones are slow: callers page by key.
        "page": {"pageNumber": 1, "pageSize": limit},
        "includeSystem": False,
        "includeSynthetic": False,
    }
    return client.post(request, list(columns))

"""Put one table in another's place, for taking a table over and for giving it back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any

import sqlalchemy as sa

from crime_weather.lib.errors import DataError, TransientError
from crime_weather.lib.wording import some_of


class Swap(ABC):
    """A database's way to rename a table, and to move its views and grants to a successor."""

    def __init__(self, connection: sa.Connection, table: sa.Table) -> None:
        self.connection, self.table = connection, table
        self.quote = connection.dialect.identifier_preparer.quote_identifier
        self.name = self.qualified(table.name)

    @abstractmethod
    def obstacles(self) -> list[str]:
        """Name what depends on the table and cannot be moved to another."""

    @abstractmethod
    def views(self) -> dict[str, str]:
        """Return the views on the table, each with the statement that binds it anew."""

    @abstractmethod
    def grants(self, columns: Collection[str]) -> list[str]:
        """Return the statements that give a successor with these columns the same grants."""

    def rename(self, old: str, new: str) -> None:
        self.execute(f"ALTER TABLE {self.qualified(old)} RENAME TO {self.quote(new)}")

    def take_over(self, kept_as: str, create: Callable[[], None]) -> None:
        """Rename the table, have `create` make its successor, and give that what it had."""
        grants = self.grants(self.table.c.keys())
        self._replace(kept_as, create)
        for grant in grants:
            self.execute(grant)

    def give_back(self, kept_as: str) -> None:
        """Drop the table, and put the one that it took over in its place."""
        leaving = f"{self.table.name}_undone"
        self._replace(leaving, lambda: self.rename(kept_as, self.table.name))
        self.execute(f"DROP TABLE {self.qualified(leaving)}")

    def qualified(self, name: str, schema: str | None = None) -> str:
        return f"{self.quote(schema or str(self.table.schema))}.{self.quote(name)}"

    def execute(self, statement: str) -> None:
        self.connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def ask(self, query: str) -> list[Any]:
        """Run a query in which `:quoted`, `:schema` and `:name` stand for the table."""
        names = {
            "quoted": self.name,
            "schema": str(self.table.schema),
            "name": str(self.table.name),
        }
        return list(self.connection.execute(sa.text(query), names))

    def _replace(self, new_name: str, successor: Callable[[], None]) -> None:
        if obstacles := self.obstacles():
            raise self.refusal(f"it has {some_of(obstacles, 20)}")
        views = self.views()
        self.rename(self.table.name, new_name)
        successor()
        for view, statement in views.items():
            try:
                self.execute(statement)
            except sa.exc.DBAPIError as error:
                reason = self.lasting_cause(error)
                others = [name for name in views if name != view]
                also = f". Its other views are {some_of(others, 20)}" if others else ""
                raise self.refusal(f"the view {view} does not fit ({reason}){also}") from None

    def lasting_cause(self, error: sa.exc.DBAPIError) -> DataError:
        """Return a statement's fault in plain words, or raise it if it may pass."""
        cause = self.table.info["backend"].explain(error.orig)
        if isinstance(cause, TransientError):
            raise error
        return cause

    def refusal(self, cause: str) -> DataError:
        return DataError(
            f"{self.table.fullname} cannot be replaced: {cause}. Nothing was changed. Script and "
            "drop what is in the way, run again, and then create it anew."
        )

"""A source written in Python: the rows of a SQLite table, as `row:NAME`."""

import sqlite3
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import drift_witness as dw


class Rows(dw.Source):
    def __init__(self, database: Path) -> None:
        self.database = database
        self.execute("CREATE TABLE IF NOT EXISTS settings (name PRIMARY KEY, value, version)")

    def execute(self, statement: str, *values: object) -> tuple[tuple | None, int]:
        # A connection for each call, since a call may come on any thread.
        with closing(sqlite3.connect(self.database)) as connection, connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchone(), cursor.rowcount

    def serves(self, name: str) -> bool:
        return name.startswith("row:")

    def origin(self, name: str) -> str:
        return str(self.database)

    def observe(self, name: str, known: str | None) -> dw.Observation | dw.Absent:
        # One statement, so that the version is the version of these bytes.
        row, _ = self.execute("SELECT value, version FROM settings WHERE name = ?", name)
        return dw.ABSENT if row is None else dw.Observation(*row)

    def swap(self, name: str, expected: str | None, new: bytes | None) -> str:
        # Not a counter, which would repeat once the row is deleted and made again.
        version = uuid.uuid4().hex
        if expected is None:
            statement = ("INSERT OR IGNORE INTO settings VALUES (?, ?, ?)", name, new, version)
        elif new is None:
            statement = ("DELETE FROM settings WHERE name = ? AND version = ?", name, expected)
        else:
            update = "UPDATE settings SET value = ?, version = ? WHERE name = ? AND version = ?"
            statement = (update, new, version, name, expected)
        _, changed = self.execute(*statement)
        if not changed:
            raise dw.Refused
        return version


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = Rows(Path(folder, "app.db"))
        alice, bob = dw.ReadSet(folder), dw.ReadSet(folder)
        alice.attach(rows)
        bob.attach(rows)

        alice.write("row:limit", "8")
        bob.read("row:limit")
        bob.write("row:limit", "1")
        try:
            alice.write("row:limit", "9")
        except dw.Refused as why:
            print(f"Alice's write is refused: {why}")


if __name__ == "__main__":
    main()

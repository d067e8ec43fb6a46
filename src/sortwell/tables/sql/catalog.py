"""What a database says about its own tables."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from sortwell.errors import DatabaseError, choices
from sortwell.tables.sql.database import Session
from sortwell.tables.sql.dialects import MySQL, Name, Schema
from sortwell.tables.sql.postgres import PostgreSQL


def _match(wanted: str, known: Iterable[str]) -> str | None:
    """The name as typed, else without its quotes, else in any letter case."""
    known = list(known)
    bare = wanted[1:-1].replace(wanted[0] * 2, wanted[0]) if re.fullmatch(r'".+"|`.+`', wanted) else wanted
    alike = [name for name in known if name.casefold() == bare.casefold()]
    return wanted if wanted in known else bare if bare in known else alike[0] if len(alike) == 1 else None


def _home(session: Session) -> str:
    return session.inspector.default_schema_name or "" if isinstance(session.dialect, PostgreSQL) else ""


def name_in(session: Session, schema: str, table: str) -> Name:
    return Name(_home(session) if schema == session.inspector.default_schema_name else schema, table)


def views_in(session: Session, schema: str) -> list[str]:
    views = session.inspector.get_view_names(schema or None)
    if isinstance(session.dialect, PostgreSQL):
        return views + session.inspector.get_materialized_view_names(schema)
    return views


def _names_in(session: Session, schema: str) -> list[str]:
    return sorted(session.inspector.get_table_names(schema or None) + views_in(session, schema))


def _readings(session: Session, text: str) -> list[Name]:
    """A dot may be part of a name, or stand between a schema and a name."""
    home, inspector = _home(session), session.inspector
    schemas = [home]
    if isinstance(session.dialect, PostgreSQL):
        schemas = session.run("SELECT current_schemas(false)::text[]").fetchone()[0]
    readings = [Name(schema, text) for schema in schemas]
    for dot in re.finditer(r"\.", text):
        if schema := _match(text[: dot.start()], inspector.get_schema_names()):
            readings.append(name_in(session, schema, text[dot.end() :]))
    return readings


def look_up(session: Session, text: str) -> Name | None:
    for reading in _readings(session, text):
        if table := _match(reading.table, _names_in(session, reading.schema)):
            return Name(reading.schema, table)
    return None


def find(session: Session, text: str | None) -> Name:
    if text and (name := look_up(session, text)):
        return name
    problem = f"The database has no table or view {text!r}." if text else "Name a table with --table, or pass --query."
    raise DatabaseError(f"{problem} {choices(text or '', _names_in(session, _home(session)))}")


def place_for(session: Session, text: str) -> Name:
    """Where a table of this name is, or would be made."""
    if name := look_up(session, text):
        return name
    if "." not in text:
        return Name(_home(session), text)
    if qualified := [reading for reading in _readings(session, text) if reading.table != text]:
        return qualified[0]
    raise DatabaseError(f"The database has no schema {text.partition('.')[0]!r}.")


@dataclass(frozen=True)
class Relation:
    """A table or a view."""

    name: Name
    is_view: bool
    schema: Schema
    types: dict[str, Any]
    primary_key: list[str]
    references: dict[str, tuple[str, str]]
    """For each foreign key of one column, the table and column that it points to."""

    @classmethod
    def of(cls, session: Session, name: Name) -> Relation:
        inspector, where = session.inspector, (name.table, name.schema or None)
        schema = session.describe(session.source_of(name))
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # About types that it does not know.
            is_view = name.table in views_in(session, name.schema)
            types = {} if is_view else {column["name"]: column["type"] for column in inspector.get_columns(*where)}
            primary = [] if is_view else inspector.get_pk_constraint(*where)["constrained_columns"]
            foreign = [] if is_view else inspector.get_foreign_keys(*where)
        types = session.dialect.exact_types(session.driver, name, types)
        single = [key for key in foreign if len(key["constrained_columns"]) == 1 and key["referred_columns"]]
        references = {
            key["constrained_columns"][0]: (key["referred_table"], key["referred_columns"][0]) for key in single
        }
        return cls(name, is_view, schema, types, primary, references)

    def column(self, wanted: str) -> str:
        if name := _match(wanted, self.schema):
            return name
        raise DatabaseError(f"{self.name} has no column {wanted!r}. {choices(wanted, list(self.schema))}")

    @property
    def coded(self) -> set[str]:
        """The enums and foreign keys."""
        return {*self.references, *(name for name, kind in self.types.items() if isinstance(kind, sa.Enum))}


def is_unique(session: Session, table: Relation, columns: Sequence[str]) -> bool:
    """Whether the database itself keeps these columns unique in all rows."""
    where = table.name.table, table.name.schema or None
    with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
        indexes = session.inspector.get_indexes(*where, include_auto_indexes=True)
    whole = [index for index in indexes if not any("where" in option for option in index.get("dialect_options", {}))]
    keys: list[Any] = [table.primary_key, *(index["column_names"] for index in whole if index["unique"])]
    return any(key and set(key) <= set(columns) for key in keys)


def update_triggers(session: Session, name: Name) -> list[str]:
    return sorted(row[0] for row in session.run(session.dialect.triggers, (name.schema, name.table)).fetchall())


def self_stamping_columns(session: Session, name: Name) -> list[str]:
    """MySQL's ON UPDATE CURRENT_TIMESTAMP columns."""
    if not isinstance(session.dialect, MySQL):
        return []
    sql = """SELECT column_name FROM information_schema.columns WHERE extra LIKE '%%on update%%'
        AND table_schema = COALESCE(NULLIF(%s, ''), DATABASE()) AND table_name = %s"""
    return [row[0] for row in session.run(sql, (name.schema, name.table)).fetchall()]


def refuse_without_transactions(session: Session, name: Name) -> None:
    if isinstance(session.dialect, MySQL):
        sql = """SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine) WHERE
            transactions <> 'YES' AND table_schema = COALESCE(NULLIF(%s, ''), DATABASE()) AND table_name = %s"""
        for (engine,) in session.run(sql, (name.schema, name.table)).fetchall():
            raise DatabaseError(f"{name} uses {engine}, which cannot roll back a write. Convert it to InnoDB first.")


def mentions(sql: str, name: str) -> bool:
    pattern = re.escape(name).replace('"', '"+').replace("`", "`+")
    return bool(re.search(rf"(?<!\w){pattern}(?!\w)", sql, re.IGNORECASE))


def expand_views(session: Session, sql: str) -> str | None:
    """This SQL, and that of every view that it reads, to any depth. None if the login may not see one of them."""
    waiting, texts, seen = [sql], [], set()
    while waiting:
        texts.append(text := waiting.pop())
        for schema in {
            _home(session),
            *(each for each in session.inspector.get_schema_names() if mentions(text, each)),
        }:
            for view in views_in(session, schema):
                if (schema, view) not in seen and mentions(text, view):
                    seen.add((schema, view))
                    try:
                        waiting.append(session.inspector.get_view_definition(view, schema or None))
                    except sa.exc.SQLAlchemyError:
                        return None
    return "\n".join(texts)

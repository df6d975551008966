"""Keeping the run history's SQLite files open while a command writes its events.

Dagster makes an engine and a connection for every statement, so each of a run's events compiles
its SQL anew and ends in a checkpoint. That took longer than a small study's steps.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dagster as dg

_BUSY_TIMEOUT_SECONDS = 30


@contextmanager
def kept_open(instance: dg.DagsterInstance) -> Iterator[None]:
    import sqlalchemy
    from dagster._core.storage.event_log import SqliteEventLogStorage

    if type(instance.event_log_storage) is not SqliteEventLogStorage:
        yield  # the user's dagster.yaml chose another
        return
    storage: Any = instance.event_log_storage
    engines: dict[str, sqlalchemy.Engine] = {}
    dagsters_own = storage._connect

    def sync_at_checkpoints(connection: Any, _: object) -> None:
        connection.execute("PRAGMA synchronous = NORMAL")  # safe with a write-ahead log

    @contextmanager
    def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
        with storage._db_lock:
            if shard not in engines:
                engines[shard] = engine = sqlalchemy.create_engine(
                    storage.conn_string_for_shard(shard),
                    connect_args={"timeout": _BUSY_TIMEOUT_SECONDS},
                )
                stack.callback(engine.dispose)
                sqlalchemy.event.listen(engine, "connect", sync_at_checkpoints)
                if shard not in storage._initialized_dbs:
                    storage._initdb(engine)
                    storage._initialized_dbs.add(shard)
            with engines[shard].begin() as connection:
                yield connection

    with ExitStack() as stack:
        stack.callback(setattr, storage, "_connect", dagsters_own)
        storage._connect = connect
        yield

"""Giving a staged network or survey to its owner."""

from typing import Any

from app.errors import RefusalError
from app.store.accounts import Caller, count_storage, require_storage
from app.store.files import remove
from app.store.models import DataT, StoredNetwork, User, new_id
from app.store.staging import Staged
from app.store.store import Store


def add_network(store: Store, caller: Caller, staged: Staged[Any], name: str, *, shared: bool = False) -> StoredNetwork:
    return add_data(store, caller, StoredNetwork, staged, name, shared=shared)


def add_data(
    store: Store, caller: Caller, table: type[DataT], staged: Staged[Any], name: str, *, shared: bool = False
) -> DataT:
    id_ = new_id(table.noun[0])
    size = store.files.keep(staged.folder, store.files.networks / id_)
    try:
        with store.write() as session:
            require_storage(session, store.settings, caller.id, size)
            count_storage(session, caller.id, size)
            row = table(
                id=id_,
                owner=session.get_one(User, caller.id),
                name=name,
                shared=shared,
                size_bytes=size,
                content_hash=staged.content_hash,
                description=staged.description.model_dump(mode="json"),
            )
            session.add(row)
    except RefusalError:
        remove(store.files.networks / id_)
        raise
    return row

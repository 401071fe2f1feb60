"""Giving a staged network to its owner."""

from app.errors import RefusalError
from app.store.accounts import Caller, count_storage, require_storage
from app.store.files import remove
from app.store.models import StoredNetwork, User, new_id
from app.store.staging import Staged
from app.store.store import Store


def add_network(store: Store, caller: Caller, staged: Staged, name: str) -> StoredNetwork:
    network_id = new_id("n")
    size = store.files.keep(staged.folder, store.files.networks / network_id)
    try:
        with store.write() as session:
            require_storage(session, store.settings, caller.id, size)
            count_storage(session, caller.id, size)
            network = StoredNetwork(
                id=network_id,
                owner=session.get_one(User, caller.id),
                name=name,
                size_bytes=size,
                content_hash=staged.content_hash,
                description=staged.description.model_dump(mode="json"),
            )
            session.add(network)
    except RefusalError:
        remove(store.files.networks / network_id)
        raise
    return network

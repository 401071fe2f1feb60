"""Users and their tokens. A token is random and long, so one round of SHA-256 is enough to store it."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from app.errors import ConflictError, InvalidError, NotFoundError, TooLargeError, UnauthorizedError, size_text
from app.settings import Settings
from app.store.models import Owned, Token, User, new_id, now
from app.store.store import Store

FIRST_ADMIN = "admin"
USER_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}$"


@dataclass(frozen=True)
class Caller:
    """Who is asking."""

    id: str
    name: str
    admin: bool
    read_only: bool

    def may_see(self, row: Owned) -> bool:
        return row.shared or row.owner_id == self.id


_CALLER = (
    select(User.id, User.name, User.admin, Token.read_only)
    .join(Token)
    .where(Token.digest == bindparam("digest"), Token.revoked_at.is_(None))
)
_STORED = select(User.stored_bytes).where(User.id == bindparam("user"))
_STORE = update(User).where(User.id == bindparam("user")).values(stored_bytes=User.stored_bytes + bindparam("change"))


def authenticate(store: Store, secret: str) -> Caller:
    with store.database.engine.connect() as connection:
        found = connection.execute(_CALLER, {"digest": _digest(secret)}).first()
    if found is None:
        raise UnauthorizedError(
            "The token is missing, unknown or revoked. Send the header 'Authorization: Bearer TOKEN'.",
            {"WWW-Authenticate": "Bearer"},
        )
    return Caller(*found)


def add_user(session: Session, name: str, *, admin: bool = False) -> User:
    if not re.fullmatch(USER_NAME, name):
        raise InvalidError("A user's name is up to 64 letters, digits and the signs _ . @ -, and starts with no sign.")
    if session.scalar(select(User).filter_by(name=name)):
        raise ConflictError(f"There is a user named '{name}' already. Choose another name.")
    session.add(user := User(id=new_id("u"), name=name, admin=admin))
    session.flush()
    return user


def user_named(session: Session, name: str) -> User:
    if user := session.scalar(select(User).filter_by(name=name)):
        return user
    raise NotFoundError(f"There is no user named '{name}'.")


def add_token(
    session: Session, user: User, name: str, *, read_only: bool = False, secret: str | None = None
) -> tuple[Token, str]:
    """The token's row, and its secret, which is kept nowhere."""
    secret = secret or _new_secret()
    session.add(token := Token(id=new_id("t"), user=user, digest=_digest(secret), name=name, read_only=read_only))
    session.flush()
    return token, secret


def revoke_token(session: Session, token_id: str, *, user_id: str | None = None) -> None:
    """Revoke a token, if given a user then only one of theirs."""
    token = session.get(Token, token_id)
    if token is None or user_id not in (None, token.user_id):
        raise NotFoundError(f"There is no token '{token_id}'.")
    token.revoked_at = token.revoked_at or now()


def install_first_token(store: Store) -> str:
    """Make BLOCKFIT_TOKEN, or else the token file, the first admin's token in place of the last start's."""
    file = store.settings.token_file
    with store.write() as session:
        if store.settings.token:
            secret = store.settings.token.get_secret_value()
        else:
            secret = file.read_text().strip() if file.exists() else ""
            if not secret or session.scalar(select(Token.revoked_at).filter_by(digest=_digest(secret))):
                secret = _new_secret()
                file.touch(mode=0o600)
                file.write_text(secret + "\n")
        admin = session.scalar(select(User).filter_by(name=FIRST_ADMIN)) or add_user(session, FIRST_ADMIN, admin=True)
        for earlier in session.scalars(select(Token).filter_by(from_start=True, revoked_at=None)):
            if earlier.digest != _digest(secret):
                session.delete(earlier)
        if not session.scalar(select(Token).filter_by(digest=_digest(secret))):
            add_token(session, admin, "first token", secret=secret)[0].from_start = True
    return secret


def require_storage(session: Session, settings: Settings, user_id: str, adding: int = 0) -> None:
    used = session.connection().execute(_STORED, {"user": user_id}).scalar_one()
    if used + adding > settings.max_storage_bytes:
        raise TooLargeError(
            f"You store {size_text(used)}, and this would pass the limit of {size_text(settings.max_storage_bytes)} "
            "for each user. Delete networks or jobs, or ask an admin to raise BLOCKFIT_MAX_STORAGE_BYTES."
        )


def count_storage(session: Session, user_id: str, change: int) -> None:
    session.connection().execute(_STORE, {"user": user_id, "change": change})


def _new_secret() -> str:
    return f"bf_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()

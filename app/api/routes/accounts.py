"""Users and tokens."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import ConfigDict, Field
from sqlalchemy import select

from app.api.context import Admin, Context, Who
from app.api.conventions import Name, Page, Paging, v1_router
from app.api.problems import documented
from app.errors import ConflictError, NotFoundError
from app.store import accounts
from app.store.models import Token, User
from blockfit.schema import Schema

router = v1_router("accounts")


class NewUser(Schema):
    name: str = Field(pattern=accounts.USER_NAME)
    admin: bool = False
    """An admin makes users and tokens. Other users' networks and jobs are private to an admin too."""


class UserView(NewUser):
    model_config = ConfigDict(from_attributes=True)

    id: str
    stored_bytes: int
    created_at: datetime


class Me(UserView):
    read_only: bool
    limits: dict[str, float]


class NewToken(Schema):
    name: Name = "token"
    """What it is for."""
    read_only: bool = False


class TokenView(NewToken):
    model_config = ConfigDict(from_attributes=True)

    id: str
    created_at: datetime
    revoked_at: datetime | None


class IssuedToken(TokenView):
    token: str
    """The secret. It is shown only now."""


@router.get("/me")
def get_me(services: Context, caller: Who) -> Me:
    """Whose token this is, how much they store, and the server's limits."""
    limits = {name: value for name, value in services.store.settings if name.startswith("max_")}
    with services.store.read() as session:
        user = UserView.model_validate(session.get_one(User, caller.id))
    return Me(**dict(user), read_only=caller.read_only, limits=limits)


@router.post("/users", status_code=201, responses=documented(ConflictError))
def add_user(user: NewUser, services: Context, _: Admin) -> UserView:
    """Make a user. For admins."""
    with services.store.write() as session:
        return UserView.model_validate(accounts.add_user(session, user.name, admin=user.admin))


@router.get("/users")
def list_users(paging: Annotated[Paging, Query()], services: Context, _: Admin) -> Page[UserView]:
    """All users, oldest first. For admins."""
    with services.store.read() as session:
        users = session.scalars(select(User).where(User.id > paging.cursor).order_by(User.id).limit(paging.limit)).all()
    return Page(items=[UserView.model_validate(user) for user in users], next_cursor=paging.after(users))


@router.post("/users/{user}/tokens", status_code=201)
def add_token(user: str, token: NewToken, services: Context, caller: Who) -> IssuedToken:
    """Make a token for yourself or, as an admin, for anyone."""
    _require_self_or_admin(caller, user)
    with services.store.write() as session:
        owner = accounts.user_named(session, user)
        row, secret = accounts.add_token(session, owner, token.name, read_only=token.read_only)
    return IssuedToken(**dict(TokenView.model_validate(row)), token=secret)


@router.get("/users/{user}/tokens")
def list_tokens(user: str, paging: Annotated[Paging, Query()], services: Context, caller: Who) -> Page[TokenView]:
    """Your tokens or, as an admin, anyone's, oldest first and without their secrets."""
    _require_self_or_admin(caller, user)
    with services.store.read() as session:
        theirs = select(Token).filter_by(user=accounts.user_named(session, user)).where(Token.id > paging.cursor)
        tokens = session.scalars(theirs.order_by(Token.id).limit(paging.limit)).all()
    return Page(items=[TokenView.model_validate(token) for token in tokens], next_cursor=paging.after(tokens))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, services: Context, caller: Who) -> None:
    """Revoke one of your tokens or, as an admin, anyone's. It stops working at once."""
    with services.store.write() as session:
        accounts.revoke_token(session, token_id, user_id=None if caller.admin else caller.id)


def _require_self_or_admin(caller: accounts.Caller, name: str) -> None:
    if name != caller.name and not caller.admin:
        raise NotFoundError(f"There is no user named '{name}' whose tokens you manage.")

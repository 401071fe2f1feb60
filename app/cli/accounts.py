"""Users and tokens, managed directly in the database: whoever can run these commands is an admin."""

from typing import Annotated

import typer

from app.cli.opening import prepared_store
from app.errors import size_text

users = typer.Typer(help="Make and list users.", no_args_is_help=True)
tokens = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)


@users.command("add")
def add_user(name: str, admin: Annotated[bool, typer.Option("--admin", help="May make users.")] = False) -> None:
    """Make a user, and print their first token."""
    from app.store import accounts

    with prepared_store().write() as session:
        _, secret = accounts.add_token(session, accounts.add_user(session, name, admin=admin), "token")
    print(secret)


@users.command("list")
def list_users() -> None:
    """Print each user's name, role and storage."""
    from sqlalchemy import select

    from app.store.models import User

    with prepared_store().read() as session:
        for user in session.scalars(select(User).order_by(User.name)):
            print(user.name, "admin" if user.admin else "user", size_text(user.stored_bytes), sep="\t")


@tokens.command("add")
def add_token(
    user: str,
    name: Annotated[str, typer.Option(help="What it is for.")] = "token",
    read_only: Annotated[bool, typer.Option("--read-only", help="May read, and change nothing.")] = False,
) -> None:
    """Make a token for a user, and print it. It cannot be shown again."""
    from app.store import accounts

    with prepared_store().write() as session:
        _, secret = accounts.add_token(session, accounts.user_named(session, user), name, read_only=read_only)
    print(secret)


@tokens.command("list")
def list_tokens() -> None:
    """Print each token's id, user, name and state."""
    from sqlalchemy import select

    from app.store.models import Token

    with prepared_store().read() as session:
        for token in session.scalars(select(Token).order_by(Token.id)):
            state = "revoked" if token.revoked_at else "read-only" if token.read_only else "read and write"
            print(token.id, token.user.name, token.name, state, sep="\t")


@tokens.command("revoke")
def revoke_token(token_id: str) -> None:
    """Stop a token from working. Its id is in `blockfit token list`."""
    from app.store import accounts

    with prepared_store().write() as session:
        accounts.revoke_token(session, token_id)
    print("Revoked.")

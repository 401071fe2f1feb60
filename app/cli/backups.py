"""The commands that make, check and restore backups."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from app.cli.opening import open_store
from app.errors import InvalidError
from app.settings import get_settings

backups = typer.Typer()

Archive = Annotated[typer.FileBinaryRead, typer.Argument(help="A backup, plain or compressed; - is standard input.")]


@backups.command()
def backup(
    archive: Annotated[Path, typer.Argument(help="A new .tar file; - is standard output.", dir_okay=False)],
) -> None:
    """Write the database and the files to one archive. The service may be running."""
    from app.store.archive import new_file
    from app.store.backup import back_up

    is_piped = archive == Path("-")
    if is_piped and sys.stdout.isatty():
        raise InvalidError("A terminal would damage the backup. Redirect it, and give `docker compose exec` a -T.")
    with nullcontext(sys.stdout.buffer) if is_piped else new_file(archive) as output:
        counts, lost = back_up(open_store(), output)
        output.flush()
    print(f"Wrote {'the backup' if is_piped else archive} ({counts}).", file=sys.stderr if is_piped else sys.stdout)
    if lost:
        sys.exit(f"It lacks the files of {', '.join(lost)}, as the data folder does. Put them back, or delete those.")


@backups.command()
def verify(archive: Archive) -> None:
    """Check that a backup is whole, as `restore` does first. It needs no database or data folder."""
    from app.store.restore import verify

    print(f"The backup is whole ({verify(get_settings(), archive)}).")


@backups.command()
def restore(archive: Archive) -> None:
    """Fill an empty database and data folder from a backup, which may be of the other kind of database."""
    from app.store.restore import restore

    print(f"Restored {archive.name} ({restore(open_store(), archive)}).")

"""The commands that run and look after the service."""

import os
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer
from pydantic import ValidationError

from app.cli.accounts import tokens, users
from app.cli.analysis import commands, exit_code
from app.cli.backups import backups
from app.cli.opening import open_store, prepared_store
from app.cli.showing import say
from app.errors import RefusalError
from blockfit.client import JobError, ServiceError

# Each process runs its own threads; BLAS's would multiply by the number of processes.
ONE_BLAS_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")

cli = typer.Typer(
    help="Hierarchical ERGMs and block models for large networks. Settings are BLOCKFIT_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.add_typer(commands)
cli.add_typer(backups)
cli.add_typer(users, name="user")
cli.add_typer(tokens, name="token")


@cli.command()
def serve() -> None:
    """Run the API and a worker, until Ctrl-C."""
    from app.serve import serve

    os.environ.setdefault("BLOCKFIT_LOG_LEVEL", "warning")
    serve(open_store(), with_worker=True)


@cli.command()
def api() -> None:
    """Run the API alone."""
    from app.serve import serve

    serve(open_store(), with_worker=False)


@cli.command()
def worker() -> None:
    """Run a worker alone. It needs the same database, broker and data folder as the API."""
    from app.keeper import run_worker

    prepared_store().database.engine.dispose()
    run_worker()


@cli.command("compile")
def compile_kernels() -> None:
    """Compile the kernels now, on all cores, rather than at the first start."""
    resolve_name("worker.kernels:compile_kernels")()


@cli.command()
def migrate() -> None:
    """Bring the database up to date."""
    prepared_store()
    print("The database is up to date.")


@cli.command()
def example(
    save: Annotated[Path | None, typer.Option(file_okay=False, help="Only write its files to this folder.")] = None,
) -> None:
    """Upload the bundled example to the running service, fit a hierarchical ERGM and print the coefficients."""
    from app.cli.example import fit_example, save_example

    if save is None:
        fit_example()
    else:
        print("Wrote", " and ".join(map(str, save_example(save))))


def main() -> None:
    os.environ.update(ONE_BLAS_THREAD)
    try:
        cli(prog_name="blockfit")
    except (JobError, ServiceError) as error:
        say(str(error), sys.stderr)
        sys.exit(exit_code(error))
    except (RefusalError, OSError) as error:
        sys.exit(str(error))
    except ValidationError as error:
        if error.title != "Settings":
            raise
        sys.exit("\n".join(f"BLOCKFIT_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()))
    except Exception as error:
        from sqlalchemy.exc import DBAPIError

        if not isinstance(error, DBAPIError):
            raise
        sys.exit(f"The database cannot be used: {error.orig}")

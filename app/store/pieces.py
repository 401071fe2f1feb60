"""The rows through which workers divide a long job. A piece's arrays are a file, written before it is marked done."""

from sqlalchemy import Select, func, insert, select, update
from sqlalchemy.orm import Session

from app.store.models import Attempt, Piece

FREE = ~Piece.done & Piece.attempt_id.is_(None)


def offer(session: Session, attempt: Attempt, name: str, count: int, held: set[int], done: set[int]) -> None:
    if tally(session, attempt.job_id, name)[1]:  # it was offered already, but the answer was lost with the connection
        return
    rows = [
        {"number": number, "done": number in done, "attempt_id": attempt.id if number in held else None}
        for number in range(count)
    ]
    session.execute(insert(Piece).values(job_id=attempt.job_id, name=name), rows)


def take(session: Session, attempt: Attempt, name: str, held: set[int]) -> int | None:
    """The next free piece. One that the attempt took without hearing so, as the connection broke, counts as free."""
    pieces = _open_to(attempt).where(Piece.name == name, Piece.number.not_in(held))
    piece = session.scalar(pieces.order_by(Piece.number).limit(1))
    if piece is None:
        return None
    piece.attempt_id = attempt.id
    return piece.number


def finish(session: Session, job_id: str, name: str, number: int) -> None:
    session.execute(update(Piece).filter_by(job_id=job_id, name=name, number=number).values(done=True, attempt_id=None))


def tally(session: Session, job_id: str, name: str) -> tuple[int, int]:
    """How many pieces are done, and how many were offered."""
    counts = select(func.count().filter(Piece.done), func.count()).where(Piece.job_id == job_id, Piece.name == name)
    done, offered = session.execute(counts).one()
    return done, offered


def any_for(session: Session, attempt: Attempt) -> bool:
    return session.scalar(_open_to(attempt).limit(1)) is not None


def _open_to(attempt: Attempt) -> Select[Piece]:
    return select(Piece).where(Piece.job_id == attempt.job_id, FREE | (Piece.attempt_id == attempt.id))

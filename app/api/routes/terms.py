"""The model terms."""

from app.api.context import Who
from app.api.conventions import v1_router
from blockfit.ergms.terms import TermDescription, catalogue
from blockfit.ergms.terms.topics import CHANGE, TOPICS, topic_of

router = v1_router("terms")


class TermView(TermDescription):
    topic: str
    """What it is about, such as homophily or closure."""
    needs_waves: bool


@router.get("/terms")
def list_terms(_: Who) -> list[TermView]:
    """Every term that a formula may use, with its arguments, by topic."""
    topics = [(topic_of(term.name), term) for term in catalogue()]
    views = [TermView(**dict(term), topic=topic, needs_waves=topic == CHANGE) for topic, term in topics]
    return sorted(views, key=lambda view: TOPICS.index(view.topic))

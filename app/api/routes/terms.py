"""The model terms."""

from app.api.context import Who
from app.api.conventions import v1_router
from blockfit.ergms.terms import TermDescription, catalogue

router = v1_router("terms")


@router.get("/terms")
def list_terms(_: Who) -> list[TermDescription]:
    """Every term that a formula may use, with its arguments."""
    return catalogue()

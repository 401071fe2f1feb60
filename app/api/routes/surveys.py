"""Uploading, listing, sharing and deleting surveys."""

from typing import Annotated

from anyio import to_thread
from fastapi import Form, Query, Response, UploadFile

from app.api.context import Context, Services, Who
from app.api.conventions import Deletion, Name, Page, Paging, v1_router
from app.api.problems import documented
from app.api.routes.networks import NetworkChange, Stored, change_own, read_limits, saved, stored_fields
from app.errors import ConflictError
from app.store.accounts import Caller
from app.store.listing import Listing
from app.store.models import StoredSurvey
from app.store.networks import add_data
from app.store.owned import delete_owned, find
from app.store.survey_files import SurveyDescription, stage_survey
from blockfit.mixed.reading import SurveyOptions

router = v1_router("surveys")


class SurveyUpload(SurveyOptions):
    counts: UploadFile
    """How many of each group each respondent knows. An empty cell is no answer."""
    groups: UploadFile
    """The columns `group` and `size`. A hidden group's size is empty."""
    name: Name | None = None
    """The default is the name of the file of counts."""


class SurveyView(Stored, SurveyDescription):
    pass


@router.post("/surveys", status_code=201)
async def upload_survey(
    upload: Annotated[SurveyUpload, Form(media_type="multipart/form-data")],
    response: Response,
    services: Context,
    caller: Who,
) -> SurveyView:
    """Read aggregated relational data from files and keep it."""
    survey = await to_thread.run_sync(_read_and_keep, upload, services, caller, limiter=services.sandboxed)
    response.headers["Location"] = f"/v1/surveys/{survey.id}"
    return SurveyView(**stored_fields(survey))


@router.get("/surveys")
def list_surveys(paging: Annotated[Paging, Query()], services: Context, caller: Who) -> Page[SurveyView]:
    """Your surveys and the lab's, newest first."""
    with services.store.read() as session:
        rows, cursor = Listing(session, caller, paging.limit, paging.cursor).data(StoredSurvey)
    return Page(items=[SurveyView(**stored_fields(row)) for row in rows], next_cursor=cursor)


@router.get("/surveys/{survey_id}")
def get_survey(survey_id: str, services: Context, caller: Who) -> SurveyView:
    with services.store.read() as session:
        return SurveyView(**stored_fields(find(session, caller, StoredSurvey, survey_id)))


@router.patch("/surveys/{survey_id}")
def change_survey(survey_id: str, change: NetworkChange, services: Context, caller: Who) -> SurveyView:
    """Rename a survey, or share it with the lab."""
    return SurveyView(**stored_fields(change_own(StoredSurvey, survey_id, change, services, caller)))


@router.delete("/surveys/{survey_id}", status_code=204, responses=documented(ConflictError))
def delete_survey(survey_id: str, how: Annotated[Deletion, Query()], services: Context, caller: Who) -> None:
    """Delete a survey and its files. One that has jobs is refused unless `cascade` is set."""
    delete_owned(services.store, caller, StoredSurvey, survey_id, cascade=how.cascade, others=how.others)


def _read_and_keep(upload: SurveyUpload, services: Services, caller: Caller) -> StoredSurvey:
    options = SurveyOptions(**upload.model_dump(include=set(SurveyOptions.model_fields)))
    with services.store.files.scratch() as scratch:
        counts, groups = saved(upload.counts, scratch / "counts"), saved(upload.groups, scratch / "groups")
        staged = services.sandbox.call(stage_survey, counts, groups, options, read_limits(services), scratch)
        return add_data(services.store, caller, StoredSurvey, staged, upload.name or counts.name)

"""The base of every option set and result."""

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    """Refuses unknown fields, NaN and infinity. A field's docstring becomes its description in OpenAPI."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

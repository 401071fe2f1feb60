"""The base of every option set and result."""

import re
from enum import Enum
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler

Value = TypeVar("Value")

_CAPITALISED = "AIC AUC BIC Brier Carlo CD ELBO ESP ICL Monte NA NMI Rand SD"
_SPELLINGS = {word.lower(): word for word in _CAPITALISED.split()}
_SPELLINGS |= {"n": "number of", "std": "standard", "ci": "interval", "gof": "goodness of fit"}


def in_words(name: str) -> str:
    """A name of ours as a heading: `n_blocks` is "Number of blocks", and `fit_ids` is "Fits"."""
    text = " ".join(_SPELLINGS.get(word, word) for word in re.sub(r"_id(s?)$", r"\1", name).split("_"))
    return text[:1].upper() + text[1:]


class Schema(BaseModel):
    """Refuses unknown fields, NaN and infinity. A field's docstring becomes its description in OpenAPI."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        field_title_generator=lambda name, _: in_words(name),
    )


class Mark(Enum):
    """Annotates a field, and shows in its JSON schema: `Shown.FIRST` as `"x-shown": "first"`."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {**handler(schema), f"x-{type(self).__name__.lower()}": self.value}


class Shown(Mark):
    FIRST = "first"
    LAST = "last"  # a result's figure that is no headline
    NEVER = "never"  # what pages say in another way


class Names(Mark):
    ATTRIBUTE = "attribute"
    EFFECTS = "effects"  # a formula that is not of the catalogue's terms


Common = Annotated[Value, Shown.FIRST]  # an option that forms do not fold away, or a result's headline figure
OptionalAttribute = Annotated[str | None, Names.ATTRIBUTE]  # the name of a node attribute

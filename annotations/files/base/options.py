"""How to read a file: what the command's flags, the upload page and the API all fill in."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator

from annotations.core.specs import Spec
from annotations.files.base import columns

Kind = Literal["items", "labels", "verdicts", "all"]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]


class Options(Spec):
    kind: Kind = Field(default="items", description="`all` takes whatever the file holds.")
    map: dict[Name, list[Name]] = Field(
        default={}, description="For each field, the columns that fill it. An empty list leaves the field out."
    )
    value: dict[Name, list[Name]] = Field(
        default={},
        max_length=1000,
        description="For each word of the file, its level, or CRITERION:LEVEL. With none, the word marks a gap.",
    )
    annotator: Name = Field(default="", description="Who gave every label in the file.")
    judge: Name = Field(default="", description="Which judge gave every verdict in the file.")
    criterion: Name = Field(default="", description="What the values are for, where the file does not say.")
    trial: Annotated[Name, StringConstraints(max_length=100)] = Field(default="", description="Names a repeated run.")
    raw: bool = Field(default=False, description="The verdicts' values are numbers on the judge's own scale.")
    development: bool = Field(default=False, description="Keep hand-picked items out of the sealed split.")
    encoding: Name = Field(default="", description="Needed unless the text is UTF-8, or UTF-16 with a mark.")
    sheet: Name = Field(default="", description="Which sheet of a workbook to read.")
    table: Name = Field(default="", description="Which file of a ZIP to read.")
    dry_run: bool = Field(default=False, description="Check everything, and save nothing.")

    @field_validator("map", "value", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: one if isinstance(one, list | dict) else _listed(one) for name, one in given.items()}

    @field_validator("map")
    @classmethod
    def _known_fields(cls, given: dict[str, list[str]]) -> dict[str, list[str]]:
        columns.check_map(given)
        return given


def _listed(one: Any) -> list[str]:
    return [] if one in (None, "") else [str(one)]

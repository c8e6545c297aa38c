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
    annotator: Name = Field(default="", description="Who gave every label in the file.")
    judge: Name = Field(default="", description="Which judge gave every verdict in the file.")
    criterion: Name = Field(default="", description="What the values are for, where the file does not say.")
    trial: Annotated[Name, StringConstraints(max_length=100)] = Field(default="", description="Names a repeated run.")
    development: bool = Field(default=False, description="Keep hand-picked items out of the sealed split.")
    encoding: Name = Field(default="", description="Needed unless the text is UTF-8, or UTF-16 with a mark.")
    sheet: Name = Field(default="", description="Which sheet of a workbook to read.")
    table: Name = Field(default="", description="Which file of a ZIP to read.")
    dry_run: bool = Field(default=False, description="Check everything, and save nothing.")

    @field_validator("map", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        columns.check_map(given)
        return {field: [one] * bool(one) if isinstance(one, str) else one for field, one in given.items()}

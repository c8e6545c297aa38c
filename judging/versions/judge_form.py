"""The form for a judge version, made from its provider's settings so that a new provider needs no page."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from django import forms
from django.http import QueryDict

from annotations import access
from annotations.core.errors import BadInput, NotFound
from annotations.core.specs import load_yaml, write_yaml
from annotations.models import Actor
from annotations.rubrics import rubric_versions
from judging import providers
from judging.judge_spec import JudgeSpec, ModelSpec
from judging.versions import judges

Path = tuple[str | int, ...]

_OWN_PLACE = ("key", "rubric", "provider", "note")
_LABELS = {"email": "E-mail addresses", "phone": "Phone numbers", "card": "Card numbers"}
_LONG_TEXT = 1000


@dataclasses.dataclass
class Line:
    """One field, or the fields of one entry in a list. The first entry has the list's heading."""

    fields: list[forms.BoundField] = dataclasses.field(default_factory=list)
    heading: str = ""
    hint: str = ""


class JudgeForm(forms.Form):
    """Shows `values`, the fields of a judge's file. It only carries what is typed: `judges.read_spec` checks it."""

    def __init__(self, actor: Actor, values: dict[str, Any], posted: QueryDict | None = None) -> None:
        super().__init__()
        self.actor, self.posted = actor, posted
        self.provider_name = values["provider"] if values["provider"] in providers.registry() else providers.USUAL
        self.provider = providers.registry()[self.provider_name]
        self.schema, self.hints = self.provider.Spec.model_json_schema(), self.provider.form_hints()
        self.readers: dict[Path, Any] = {}
        self.criteria = []
        self.rubric_name = str(values.get("rubric") or "")
        with suppress(NotFound):
            version = rubric_versions.get_version(self.rubric_name)
            self.rubric_name, self.criteria = str(version), version.criteria
        refresh = {"hx-post": "", "hx-vals": '{"action": "refresh"}'}
        kinds = [(name, provider.title) for name, provider in providers.registry().items() if provider.has_form]
        self._text(("key",), "Name", values.get("key"), forms.TextInput({"required": True, "maxlength": 100}))
        self._text(("rubric",), "Rubric", self.rubric_name, forms.Select(refresh, _pairs(rubric_versions.versions())))
        self._text(("provider",), "Provider", self.provider_name, forms.Select(refresh, kinds), self.provider.summary)
        self._text(("note",), "Why this version (optional)", values.get("note"), forms.TextInput())
        self.own_place = set(_OWN_PLACE)
        if issubclass(self.provider.Spec, ModelSpec):  # its revision is Calibrant's, and nobody types it
            self._text(("revision",), "", values.get("revision"), forms.HiddenInput())
            self.own_place.add("revision")
        self.changed = set()
        for name, schema in self.schema["properties"].items():
            if name not in self.own_place:
                value = values.get(name, schema.get("default"))
                self._add((name,), schema, value)
                if value not in (None, schema.get("default"), str(schema.get("default"))):  # a posted number is text
                    self.changed.add(name)

    @classmethod
    def read(cls, actor: Actor, posted: QueryDict) -> dict[str, Any]:
        """What was typed into the form as it was last shown, less what a newly chosen provider does not have."""
        shown = {"provider": posted.get("shown_provider"), "rubric": posted.get("shown_rubric")}
        values: dict[Any, Any] = {}
        form = cls(actor, shown, posted)
        for path, read in form.readers.items():
            value, place = read(form._name(path)), values
            for step in path[:-1]:
                place = place.setdefault(step, {})
            if len(path) == 1 or value:
                place[path[-1]] = value
        for name, schema in form.schema["properties"].items():
            if "$ref" in schema.get("items", {}):
                values[name] = [row for row in values[name].values() if row]
        chosen = providers.registry().get(values["provider"], form.provider)
        if issubclass(chosen.Spec, ModelSpec) != issubclass(form.provider.Spec, ModelSpec):
            values.pop("revision", None)
        return {name: value for name, value in values.items() if name in chosen.Spec.model_fields}

    @classmethod
    def holds(cls, actor: Actor, spec: JudgeSpec) -> bool:
        """Whether the settings would come back unchanged. A line break in a one-line field would not, for example."""
        form = cls(actor, spec.model_dump(mode="json"))
        try:
            back = judges.read_spec(cls.read(actor, form._untouched()) | {"rubric": spec.rubric})
        except BadInput:
            return False
        return back.model_dump(exclude={"note"}) == spec.model_dump(exclude={"note"})

    @property
    def drawn_for(self) -> dict[str, str]:
        """The hidden fields that say which other fields the form had."""
        return {"shown_provider": self.provider_name, "shown_rubric": self.rubric_name}

    def _untouched(self) -> QueryDict:
        """What a browser sends when nothing is typed."""
        sent = QueryDict(mutable=True)
        sent.update(self.drawn_for)
        for name, field in self.fields.items():
            if isinstance(field.initial, list):
                sent.setlist(name, field.initial)
            elif field.initial is not False:
                line_break = "\r\n" if isinstance(field.widget, forms.Textarea) else ""
                sent[name] = re.sub(r"\r\n?|\n", line_break, "" if field.initial is None else str(field.initial))
        return sent

    def sections(self) -> Iterator[tuple[str, bool, list[Line]]]:
        """Each group's title, whether it is open, and its lines of fields. The first has no title."""
        grouped = {name for names in self.hints.groups.values() for name in names}
        main = [name for name in self.schema["properties"] if name not in grouped and name not in self.own_place]
        for title, names in {"": main, **self.hints.groups}.items():
            lines: dict[Path, Line] = {}
            for path in (path for name in names for path in self.readers if path[0] == name):
                line = lines.setdefault(path[:2], Line())
                line.fields.append(self[self._name(path)])
                if path[1:2] == (0,):
                    listed = self.schema["properties"][path[0]]
                    line.heading, line.hint = listed["title"], listed.get("description", "")
            if lines:
                yield title, bool(self.changed & set(names)), list(lines.values())

    @staticmethod
    def _name(path: Path) -> str:
        return "-".join(str(step).replace(" ", "+") for step in path)

    def _put(self, path: Path, field: forms.Field, read: Any) -> None:
        self.fields[self._name(path)], self.readers[path] = field, read

    def _typed(self, name: str) -> str:
        return (self.posted or QueryDict()).get(name, "").replace("\r\n", "\n")

    def _text(self, path: Path, label: str, value: Any, widget: forms.Widget, hint: str = "", read: Any = None) -> None:
        field = forms.CharField(label=label, initial=value, widget=widget, help_text=hint, required=False)
        self._put(path, field, read or (lambda name: self._typed(name) or None))

    def _boxes(self, path: Path, label: str, value: Any, choices: Sequence[str], hint: str = "") -> None:
        field = forms.MultipleChoiceField(
            label=label,
            choices=[(choice, _LABELS.get(choice, choice)) for choice in choices],
            initial=value,
            widget=forms.CheckboxSelectMultiple,
            help_text=hint,
            required=False,
        )
        self._put(path, field, (self.posted or QueryDict()).getlist)

    def _choices(self, name: str, schema: dict[str, Any]) -> list[Any] | None:
        if name in self.hints.members:
            found = judges.versions(self.actor).filter(judge__dataset=None)
            single = found.exclude(provider__in=providers.with_members())
            return [version for version in single if str(version.rubric_version) == self.rubric_name]
        if name in self.hints.datasets:
            return list(access.datasets_for(self.actor).order_by("name"))
        return schema.get("enum")

    def _add(self, path: Path, schema: dict[str, Any], value: Any) -> None:
        name = str(path[-1])
        label, hint = schema.get("title", name.capitalize()), schema.get("description", "")
        schema = schema | schema.get("anyOf", [{}])[0]
        kind, items = schema.get("type"), schema.get("items", {})
        text = partial(self._text, path, label, hint=hint)
        if name in self.hints.text_by_criterion or name in self.hints.values_by_criterion:
            self._add_for_criteria(name, value or {})
        elif "$ref" in items:
            self._add_rows(name, self.schema["$defs"][items["$ref"].rpartition("/")[2]], value or [])
        elif name in self.hints.ticks or "enum" in items:
            self._boxes(path, label, value, items.get("enum") or self.hints.ticks[name], hint)
        elif kind == "boolean":
            field = forms.BooleanField(label=label, initial=value, help_text=hint, required=False)
            self._put(path, field, lambda name: bool(self._typed(name)))
        elif (choices := self._choices(name, schema)) is not None:
            unset = [] if schema.get("default") else [("", "Not set")]
            kept = [value] if value and value not in map(str, choices) else []
            text(value, forms.Select(choices=[*unset, *_pairs([*kept, *choices])]))
        elif kind in ("integer", "number"):
            text(value, forms.NumberInput({"step": 1 if kind == "integer" else "any"}))
        elif kind == "string" and schema.get("maxLength", 0) > _LONG_TEXT:
            text(value, forms.Textarea({"rows": 2}), read=self._typed)
        elif kind == "string":
            text(value, forms.TextInput({"list": f"{name}-list"} if name in self.hints.suggestions else {}))
        elif items.get("type") == "string":
            widget = forms.Textarea({"rows": 2, "class": "code"})
            text("\n".join(value or []), widget, hint=f"{hint} One on each line.", read=self._lines)
        else:
            shown = write_yaml(value) if value and not isinstance(value, str) else value or ""
            text(shown, forms.Textarea({"rows": 1, "class": "code"}), read=self._yaml)

    def _lines(self, name: str) -> list[str]:
        return [line for line in self._typed(name).split("\n") if line.strip()]

    def _yaml(self, name: str) -> Any:
        try:
            return load_yaml(self._typed(name)) or None
        except BadInput:
            return self._typed(name)  # kept as typed, for the settings' own check to name

    def _add_for_criteria(self, name: str, values: dict[str, Any]) -> None:
        label_of = {**self.hints.text_by_criterion, **self.hints.values_by_criterion}[name]
        for criterion in filter(label_of, self.criteria):
            path, label, value = (name, criterion.key), label_of(criterion), values.get(criterion.key)
            if name in self.hints.values_by_criterion:
                self._boxes(path, label, value, criterion.definition.levels)
            else:
                self._text(path, label, value, forms.Textarea({"rows": 1, "placeholder": "As above"}))

    def _add_rows(self, name: str, row: dict[str, Any], values: list[dict[str, Any]]) -> None:
        """One line for each entry, and an empty one for the next. A line that is emptied is dropped."""
        first = next(iter(row["properties"]))
        count = sum(key.startswith(f"{name}-") and key.endswith(f"-{first}") for key in self.posted or ())
        for number, value in enumerate([*values, *[{}] * max(count, 1)]):
            for part, schema in row["properties"].items():
                self._add((name, number, part), schema, value.get(part))


def _pairs(choices: Any) -> list[tuple[str, str]]:
    return [(str(choice), str(choice)) for choice in choices]

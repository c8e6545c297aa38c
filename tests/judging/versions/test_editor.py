"""The editor, as it is rendered, gives back any version as it was."""

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from judging.models import JudgeVersion
from tests import factories, forms
from tests.judging import making

AWKWARD = ["no", "1.10", "null", '"><b>', "a: b # c", " padded ", "One\nTwo", "One\r\nTwo", "发票", "&amp;", "\x85", ""]
texts = st.sampled_from(AWKWARD) | st.text("ab <>\"'&:\n\r\t\u2028é", max_size=8)
names = texts.filter(str.strip)


def some(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def subset(*choices):
    return st.lists(st.sampled_from(choices), unique=True)


MODEL = {
    "model": names,
    "max_tokens": st.integers(1, 9000),
    "system_prompt": texts,
    "prompt_template": texts.map(lambda text: text + "{output}{source_text}"),
    "reference_instruction": texts,
    "reference_instructions": some(correct=texts, quality=texts),
    "show_instruction": st.booleans(),
    "show_source_text": st.booleans(),
    "call_per_criterion": st.booleans(),
    "examples": st.lists(
        some({"dataset": st.just("photos"), "item": st.sampled_from(["i0", "i1"])}, explanation=texts),
        unique_by=lambda one: one["item"],
    ),
    "image_tokens": st.integers(1, 900),
    "redact": subset("email", "phone", "card"),
    "redact_patterns": st.lists(texts.filter(bool), max_size=2),
    "tools": subset("zoom", "read_text"),
    "deadline_seconds": st.floats(0.001, 3600),
}
RULE = some(type=st.sampled_from(["date", "quantity"]), tolerance=st.floats(0, 1), pattern=texts, ignore=st.booleans())
ROUTE = some(
    {"judge": st.sampled_from(["cheap", "strong"]), "text_only": st.booleans()},
    metadata=st.dictionaries(names, st.lists(texts, max_size=2), max_size=2),
)
specs = st.one_of(
    some(
        {"provider": st.sampled_from(["anthropic", "bedrock", "vertex"]), "model": names},
        **{name: values for name, values in MODEL.items() if name != "model"},
        effort=st.just("low"),
        cache=st.booleans(),
    ),
    some({"provider": st.just("openai")}, **MODEL, endpoint=st.just("lab"), temperature=st.floats(0, 2)),
    some(
        {"provider": st.just("rules")},
        tolerance=st.floats(0, 1),
        day_order=st.just("dmy"),
        decimal_mark=st.just(","),
        max_edits=st.integers(0, 2),
        use_source_text=st.booleans(),
        fields=st.dictionaries(names, RULE, max_size=2),
        measures=some(quality=st.just("form")),
    ),
    some(
        {"provider": st.just("routed"), "first": st.just("cheap"), "then": st.just("strong")},
        escalate_on=some(correct=subset("yes", "no"), quality=subset("1", "2", "5")),
        routes=st.lists(ROUTE.filter(lambda route: route["text_only"] or route.get("metadata")), max_size=2),
    ),
)


@pytest.mark.parametrize("count", [8, pytest.param(60, marks=pytest.mark.exhaustive)])
def test_saving_any_version_untouched_changes_nothing(team, signed_in, two_criteria, count):
    eve, dataset = signed_in(team.eve), two_criteria.dataset
    factories.add_items(dataset, 1)
    for criterion, value in {"correct": "no", "quality": 2}.items():
        factories.add_labels(dataset, "pat", dict.fromkeys(dataset.items.all(), value), criterion)
    making.version(key="cheap"), making.version(key="strong")

    @settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(specs)
    @example({"provider": "anthropic", "reference_instructions": {"quality": "Be exact."}})
    @example({"provider": "anthropic", "reference_instructions": {"quality": ""}})
    @example({"provider": "routed", "first": "cheap", "then": "strong", "escalate_on": {"correct": ["no"]}})
    @example({"provider": "openai", "system_prompt": "a\x85b\u2028 c", "redact_patterns": [" "]})
    def check(spec):
        with transaction.atomic():
            version = making.version(key="mine", **spec)
            page = eve.get(f"/new-judge?from={version.pk}")
            switched = forms.submit(eve, page, "Edit as")
            for editor in (page, switched):
                assert "Nothing changed" in forms.text(forms.submit(eve, editor, "Save version"))
            assert JudgeVersion.objects.count() == 3
            transaction.set_rollback(True)

    check()


def test_settings_for_each_criterion_are_edited_in_the_form(team, signed_in, two_criteria):
    eve, version = signed_in(team.eve), making.version(reference_instructions={"quality": "Be exact."})
    form = forms.find(eve, f"/new-judge?from={version.pk}", "Save version")
    assert form.fields["shown_rubric"] == ["captions@1"]
    form.submit(**{"reference_instructions-correct": "Be kind."})
    saved = JudgeVersion.objects.get(number=2).settings["reference_instructions"]
    assert saved == {"correct": "Be kind.", "quality": "Be exact."}

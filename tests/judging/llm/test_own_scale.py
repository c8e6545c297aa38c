"""A model judge that is asked for a number on its own scale."""

import json

import pytest

from annotations.core.errors import BadInput
from judging import harness
from judging.versions import fingerprints
from tests import factories
from tests.judging import making

TONE = {"key": "tone", "question": "Which tone?", "scale": "nominal", "levels": ["warm", "cold"]}


@pytest.fixture
def version(db):
    factories.rubric(factories.QUALITY, TONE)
    return making.version(raw_max=10)


def answers(provider, version, value):
    values = {"quality": value, "tone": "cold"}
    provider.reply = json.dumps({key: {"explanation": "Seen.", "value": one} for key, one in values.items()})
    return [(one.level, one.raw_score, one.failure) for one in harness.judge(version, making.item()).answers]


def test_an_ordered_criterion_gets_a_raw_score_and_no_level(provider, version):
    assert answers(provider, version, 7.5) == [(None, 7.5, ""), (1, None, "")]
    [request] = provider.requests
    assert "from 0 to 10. As a guide:\n- 0: the rating 1\n- 2.5: the rating 2" in request.system
    assert request.schema["properties"]["quality"]["properties"]["value"] == {"type": "number"}
    assert fingerprints.of(version)["anthropic/raw_scores"]


def test_what_is_no_number_of_the_scale_fails_and_is_never_clamped(provider, version):
    for value in (10.5, -1, True, "high", None, "nan"):
        assert answers(provider, version, value)[0] == (None, None, "off_scale")


@pytest.mark.parametrize("ends", [{"raw_min": 1}, {"raw_min": 5, "raw_max": 5}])
def test_a_scale_needs_two_ends(version, ends):
    with pytest.raises(BadInput, match="raw_max"):
        making.version(**ends)

import pytest

from annotations.models import SYSTEM
from judging import harness
from judging.calls import prices
from judging.calls.usage import Usage
from judging.outcomes import ProviderFault
from judging.runs import estimates
from judging.versions import judges
from tests import factories
from tests.fake_provider import Says
from tests.judging import making

pytestmark = pytest.mark.django_db


def replying(provider, usage):
    provider.reply = lambda request: Says(request.verdict(), extra={"usage": usage})


def test_each_kind_of_token_has_its_price(provider, item):
    counts = {"input_tokens": 1000, "cache_creation_input_tokens": 2000, "cache_read_input_tokens": 4000}
    replying(provider, counts | {"output_tokens": 500})
    provider.model = "claude-opus-5-5-later"
    [call] = harness.judge(making.version(model="claude-opus-5-5"), item).calls
    assert call.cost == pytest.approx((1000 * 4 + 2000 * 5 + 4000 * 0.2 + 500 * 20) / 1e6)
    assert (call.cache_write_tokens, call.cache_read_tokens, call.reported_model) == (2000, 4000, provider.model)
    assert call.seconds > 0


def test_a_long_prompt_costs_more_on_haiku():
    price = prices.price_of("claude-haiku-5-5", "anthropic")
    assert price.cost(Usage(100_000)) == pytest.approx(0.01)
    assert price.cost(Usage(200_000)) == pytest.approx(0.1)


def test_an_unknown_model_or_a_reply_without_usage_is_unpriced_and_not_free(provider, item):
    unknown = making.version("openai")
    assert harness.judge(unknown, item).cost is None
    assert estimates.estimate(unknown, [item]).cost is None
    replying(provider, None)
    assert harness.judge(making.version(), item).cost is None


def test_the_operator_overrides_the_table(provider, item, tmp_path, monkeypatch):
    file = tmp_path / "prices.yaml"
    monkeypatch.setenv("CALIBRANT_PRICES", str(file))
    with pytest.raises(ProviderFault, match="CALIBRANT_PRICES"):
        harness.judge(making.version(), item)
    assert provider.count == 0
    file.write_text(
        "date: 2027-01-05\nmodels:\n  claude-sonnet-5-6: {input: 1, output: 0}\n"
        "  gpt-test: {input: 9, output: 9}\n  openai/gpt-test: {input: 1, output: 2, cache_read: 0.5}\n"
    )
    assert harness.judge(making.version(), item).cost == pytest.approx(0.001)
    replying(
        provider, {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 600}}
    )
    assert harness.judge(making.version("openai"), item).cost == pytest.approx((400 + 300 + 20) / 1e6)
    assert str(prices.price_of("claude-sonnet-5-6", "anthropic")).endswith("as of 2027-01-05")
    assert str(prices.price_of("claude-opus-5", "anthropic")).endswith("as of 2026-12-25")


def test_an_estimate_counts_image_tokens_and_needs_no_key_or_saved_version(item):
    draft = judges.draft(SYSTEM, judges.spec_of(making.version()))
    with_image = estimates.estimate(draft, [making.item(factories.png(size=(1000, 1000)))] * 100)
    without = estimates.estimate(draft, [making.item()] * 100)
    assert with_image.cost - without.cost == pytest.approx(100 * 1296 * 2 / 1e6)
    assert estimates.estimate(draft, [making.item()] * 100, batch=True).cost == pytest.approx(without.cost / 2)


def test_an_estimate_goes_by_real_costs_once_there_are_enough(provider):
    dataset = factories.dataset(30)
    version = making.version()
    provider.script("garbage")
    for item in dataset.items.all()[:10]:
        harness.save(harness.judge(version, item), version, item)
    found = estimates.estimate(version, dataset.items.all())
    assert (found.items, found.cost) == (30, pytest.approx(30 * 11 * 0.003 / 10))

from types import SimpleNamespace

import pytest

from annotations.datasets import items
from annotations.models import Label, Split
from tests import factories
from tests.calibration.lab.guidance import taught
from tests.judging import making


@pytest.fixture
def study(provider, team, api, cli):
    """Sixty labelled items, a third of which break a rule that only the notes state, and ten sealed ones."""
    dataset = factories.dataset()
    made = items.add(dataset, [items.build(key=f"i{n}", output=taught.output(n)) for n in range(60)])
    sealed = items.add(dataset, [items.build(key=f"s{n}", output=f"Sealed {n}") for n in range(10)], Split.Kind.SEALED)
    for person in ("one", "two"):
        factories.add_labels(dataset, person, {item: taught.truth(item.output) for item in made + sealed})
    Label.objects.filter(item__output__contains="Brand", slot=1).update(note=taught.RULE)
    Label.objects.filter(item__in=sealed).update(note="Sealed note")
    provider.reply = model = taught.Model()

    def improve(*more, judge="sonnet@1", cap=5):
        return cli("improve", judge, "--dataset", "photos", "--cap", cap, "--json", *more)

    return SimpleNamespace(dataset=dataset, version=making.version(), model=model, improve=improve, eve=api(team.eve))

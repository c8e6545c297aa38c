"""A command through a server gives what it gives with `--as` on the server's own machine."""

import shlex

from annotations.models import Dataset
from tests import factories
from tests.judging import making

FOR_ENGINEERS = [
    "report --dataset photos",
    "leaderboard --dataset photos",
    "compare old new --dataset photos",
    "escalation old new --dataset photos",
    "price old 2 --dataset photos",
    "policy --dataset photos",
    "run sonnet --dataset photos --estimate",
    "judge show sonnet",
    "export judge sonnet --format strands",
    "export labels --dataset photos",
]
REFUSED = {
    "gate --check --dataset photos": 3,
    "dataset delete photos --confirm photos": 1,
    "policy min_kappa=0.1 --dataset photos": 1,
    "retire --dataset photos --reason why": 1,
    "user reset lee": 1,
    "report --dataset closed": 2,
    "export items --dataset closed": 2,
    "rubric add none.yaml": 2,
}


def test_the_words_the_json_and_the_exit_codes_are_the_same(eve, cli):
    dataset = factories.dataset(12)
    values = {item: "yes" if number % 2 else "no" for number, item in enumerate(dataset.items.all())}
    for labeller, judge in (("cy", "old"), ("di", "new")):
        factories.add_labels(dataset, labeller, values)
        factories.add_verdicts(dataset, judge, values)
    making.version()
    Dataset.objects.filter(pk=factories.dataset(1, name="closed").pk).update(restricted=True)

    for line, code in (dict.fromkeys(FOR_ENGINEERS, 0) | REFUSED).items():
        for words in (shlex.split(line), [*shlex.split(line), "--json"]):
            here, there = cli(*words, "--as", "eve"), eve.command(*words)
            assert (there.exit_code, there.output.decode(), there.messages) == (code, here.out, here.err), words
            assert here.code == code

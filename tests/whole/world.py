"""A restricted dataset with one of every kind of object that a route can name."""

import re
from types import SimpleNamespace

from django.core.files.base import ContentFile
from django.utils import timezone

from annotations import access
from annotations.datasets import dataset_settings
from annotations.files.incoming import ItemSpec
from annotations.labelling import queue
from annotations.models import SYSTEM, Invitation, Split
from annotations.people import invitations, tokens
from calibrant.importing import uploads
from calibration.models.lab import Suggestion
from calibration.models.monitoring import Alarm
from calibration.models.scoring import ScoredItem
from calibration.scoring import score_batches
from tests import factories
from tests.calibrant.importing.making import data_url
from tests.calibration.gate import helpers
from tests.judging import making
from tests.judging.runs.helpers import judged

DATASET, OPEN_TEXT, SEALED_TEXT = "zebra/set.1", "a quagga in development", "an okapi under seal"


def build(team):
    """Needs the `provider` fixture. Its members are ana, eve and sam; `objects` is keyed by a path's first segment."""
    dataset = factories.dataset(name=DATASET)
    studied = factories.add_items(dataset, 6, pictures=True, output=OPEN_TEXT, reference=OPEN_TEXT)
    helpers.label(dataset, studied)
    marked = dict.fromkeys(["instruction", "output", "context", "reference", "source_text"], SEALED_TEXT)
    factories.add_items(dataset, 100, kind=Split.Kind.SEALED, pictures=True, metadata={"kind": SEALED_TEXT}, **marked)
    helpers.label(dataset, helpers.sealed(dataset))
    version = making.version()
    run = judged(dataset, version)
    live = helpers.make_live(dataset, version, team.lee)
    batch = score_batches.submit(team.sam, dataset, [ItemSpec(output=OPEN_TEXT, images=data_url())])
    while score_batches.work(batch.pk):
        pass
    factories.add_items(dataset, 3, pictures=True, output=OPEN_TEXT)
    assignment = queue.take(dataset, team.ana)[0]
    dataset_settings.set_members(SYSTEM, dataset, restricted=True, members=[team.ana, team.eve, team.sam])
    tokens.issue(SYSTEM, user=team.ana, name="laptop")
    secret = invitations.invite(team.lee, "annotator")
    criterion = dataset.rubric_version.criteria[0]
    now = timezone.now()
    objects = {
        "alarms": dataset.alarms.create(version=version, kind=Alarm.Kind.DRIFT, details={"sealed_rate": 0.1}),
        "assignments": assignment,
        "attempts": live.attempt,
        "imports": dataset.imports.create(created_by=team.eve, name="a.csv", published_at=now, finished_at=now),
        "invitations": Invitation.objects.get(),
        "items": access.development_items(dataset).get(pk=studied[0].pk),
        "judges": version,
        "people": team.ben,
        "rubrics": dataset.rubric_version,
        "runs": run,
        "score-batches": batch,
        "scored": ScoredItem.objects.get(),
        "searches": dataset.searches.create(
            version=version, drafter=version, state="paused", cap=0, item_cost=0.01, headroom=0.3
        ),
        "suggestions": Suggestion.objects.create(
            dataset=dataset, version=version, base=version, criterion=criterion, question="So?", descriptions=["", ""]
        ),
        "tokens": team.ana.tokens.get(),
        "uploads": uploads.receive(team.eve, dataset, [ContentFile(b"id,output\nnew,Text", name="more.csv")]),
        "verdicts": version.verdicts.get(item=studied[0]),
    }
    return SimpleNamespace(dataset=dataset, version=version, objects=objects, secret=secret)


def arguments(world, path):
    """Real values for the parameters of a path such as `items/{pk}/images/{number}`."""
    values = {"d": DATASET, "number": 1, "secret": world.secret}
    if named := re.search(r"([\w-]+)/\{(pk|id)\}", path):
        values[named[2]] = world.objects[named[1]].pk
    return {name: values[name] for name in re.findall(r"\{(\w+)\}", path)}

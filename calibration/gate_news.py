"""What last happened at a dataset's gate, for someone whose page is out of date."""

from collections.abc import Mapping
from datetime import datetime

from django.utils import dateformat, timezone
from django.utils.text import Truncator

from annotations import audit_trail
from annotations.models import AuditEvent, Dataset
from calibration import live_judge
from calibration.live_judge import Action

_ON_SPLIT = {
    "gate.requested": "{who} requested the gate for {judge}",
    "gate.cancelled": "{who} cancelled the attempt of {judge}",
    "gate.passed": "{judge} passed the gate",
    "gate.not_passed": "{judge} did not pass the gate",
    "split.retired": "{who} retired sealed split {retired}",
}
_DECIDED: dict[str, str] = {
    Action.APPROVE: "approved",
    Action.REJECT: "rejected",
    Action.ROLL_BACK: "rolled back to",
    Action.WITHDRAW: "withdrew",
}


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def on_split(dataset: Dataset, **narrowing: object) -> str:
    act = _last(dataset, action__in=list(_ON_SPLIT), **narrowing)
    return f"{_on(act.created_at)} {_ON_SPLIT[act.action].format(**act.data, who=_who(act))}." if act else ""


def on_policy(dataset: Dataset, titles: Mapping[str, str]) -> str:
    act = _last(dataset, action="policy.changed")
    if act is None:
        return ""
    changes = [f"{titles[name]}: {_in_words(name, value)}" for name, value in act.data.items()]
    return f"{_on(act.created_at)} {_who(act)} changed the policy ({'; '.join(changes)})."


def on_decisions(dataset: Dataset) -> str:
    last, live = live_judge.history(dataset).first(), live_judge.live(dataset)
    if last is None:
        return "No lead has decided anything here."
    return joined(
        f"{_on(last.created_at)} {last.lead} {_DECIDED[last.action]} {last.attempt.version}.",
        f"{live.version} is live." if live else "No judge is live.",
        last.reason and f"The reason given: “{Truncator(last.reason).chars(300)}”",
    )


def _in_words(name: str, value: object) -> str:
    if value is None:
        return "all" if name == "criteria" else "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(value) if isinstance(value, list) else str(value)


def _last(dataset: Dataset, **narrowing: object) -> AuditEvent | None:
    return audit_trail.last(dataset=dataset, **narrowing)


def _who(act: AuditEvent) -> str:
    return str(act.actor or "someone at the command line")


def _on(moment: datetime) -> str:
    return dateformat.format(timezone.localtime(moment), r"\O\n j M \a\t H:i,")

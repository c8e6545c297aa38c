"""The API's description of the lab and the report against what they answer."""

import jsonschema

from tests import factories
from tests.judging import making
from tests.judging.runs.helpers import judged

DRAFT = {"explanation": "Too loose.", "question": "Is it all right?", "descriptions": {"no": "", "yes": ""}}


def test_each_reply_has_the_fields_that_the_schema_gives_it_and_no_others(lab, provider):
    factories.add_verdicts(lab.dataset, "imported", lab.gold | {lab.items[0]: None})
    factories.add_verdicts(lab.dataset, "imported", lab.gold, trial="blind")
    judged(lab.dataset, making.version(key="strong", model="claude-haiku-4-5"), items=[lab.items[0].pk])
    provider.script(DRAFT)
    schema = lab.eve.get("schema").json()
    for model in schema["components"]["schemas"].values():
        if "properties" in model:
            model["additionalProperties"] = False

    def check(method, route, data=None, pk=None):
        reply = getattr(lab.eve, method)(route.format(d="photos", id=pk), data)
        described = schema["paths"][f"/api/v1/{route}"][method]["responses"][str(reply.status_code)]
        model = described["content"]["application/json"]["schema"]
        assert "$ref" in model
        jsonschema.Draft202012Validator(model | {"components": schema["components"]}).validate(reply.json())
        return reply.json()

    asked = {"judge": "imported", "a": "imported", "b": "sonnet", "field": "gold", "show": "wrong"}
    for route, names in {
        "report": "",
        "quality": "",
        "confusion": "judge show",
        "leaderboard": "",
        "compare": "a b",
        "disagreements": "judge",
        "slices": "field",
        "probes": "judge",
        "annotator-test": "",
        "escalation": "",
    }.items():
        check("get", f"datasets/{{d}}/{route}", {name: asked[name] for name in names.split()})
    draft = check("post", "datasets/{d}/suggestions", {"judge": "sonnet"})["suggestion"]
    check("post", "suggestions/{id}", {}, draft)
    check("post", "items/{id}/example", pk=lab.items[0].pk)
    check("post", "items/{id}/failure-modes", {"name": "small print"}, lab.items[0].pk)
    for route in ("examples", "suggestions"):
        check("get", f"datasets/{{d}}/{route}")
    for route, body in {
        "prices": {"judge": "imported", "per_thousand": 2},
        "examples": {"judge": "sonnet"},
        "grid-estimate": {"judges": ["sonnet"], "items": 2},
        "grid": {"judges": ["sonnet"], "items": 2},
        "escalation": {"first": "sonnet@1", "then": "strong", "rule": 0, "key": "routed"},
    }.items():
        check("post", f"datasets/{{d}}/{route}", body)

"""A real site that is ready for a run, for crash tests and benchmarks. It needs no Django in this process."""

import json

import requests

RUBRIC = "key: captions\ncriteria:\n  - {key: correct, question: 'Is it right?', scale: binary}\n"
JUDGE = "key: sonnet\nrubric: captions@1\nprovider: anthropic\nmodel: claude-sonnet-5-6\n"


def prepare(site, folder, count, *, judge=JUDGE, **fields):
    """Add the judge `sonnet`, the dataset `photos` and a lead, whose token it gives."""
    for kind, text in [("rubric", RUBRIC), ("judge", judge)]:
        (folder / f"{kind}.yaml").write_text(text)
        site.json(kind, "add", folder / f"{kind}.yaml")
    add_items(site, folder, "photos", count, **fields)
    return site.json("user", "add", "lee", "--role", "lead")["token"]


def add_items(site, folder, dataset, count, **fields):
    rows = ({"id": str(number), "output": f"Output {number}", **fields} for number in range(count))
    (folder / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    site.json(
        "import", "items", folder / "items.jsonl", "--dataset", dataset, "--rubric", "captions", "--sealed-share", 0
    )


class Api:
    def __init__(self, url, token):
        self.url, self.session = f"{url}/api/v1", requests.Session()
        self.session.headers["Authorization"] = f"Bearer {token}"
        self.session.trust_env = False

    def __call__(self, path, body=None):
        response = self.session.request("GET" if body is None else "POST", f"{self.url}/{path}", json=body, timeout=120)
        assert response.ok, response.text
        return response.json()

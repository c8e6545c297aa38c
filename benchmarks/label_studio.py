"""Drives Label Studio, installed in a virtual environment of its own, with the requests that its page sends."""

import json
import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import requests

from benchmarks import workload
from tests import servers

PASSWORD = "a benchmark's password"
_OFFLINE = {"FEATURE_FLAGS_OFFLINE": "true", "COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
_OFFLINE |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
_FORM = """<View><Image name="image" value="$image"/>
<Text name="instruction" value="$instruction"/><Text name="output" value="$output"/>
<Rating name="quality" toName="image" maxRating="5" required="true"/>
<Choices name="correct" toName="image" required="true"><Choice value="yes" hotkey="y"/><Choice value="no"/></Choices>
</View>"""
_ANSWER = [
    {"from_name": "quality", "to_name": "image", "type": "rating", "value": {"rating": 4}},
    {"from_name": "correct", "to_name": "image", "type": "choices", "value": {"choices": ["yes"]}},
]


class _Pictures(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Access-Control-Allow-Origin", "*")
        super().end_headers()

    def log_message(self, *_: Any) -> None:
        pass


class LabelStudio:
    name = "Label Studio"
    image_selector, keys, submit_key = 'img[alt="image"]', "1y", "Control+Enter"

    def __init__(self, folder: Path, environment: Path) -> None:
        self.folder, self._program = folder, environment.resolve() / "bin/label-studio"
        self._sessions: dict[str, requests.Session] = {}
        self._server = ExitStack()
        workload.draw_images(folder / "pictures")
        # It stores no images, so they are served beside it.
        self._pictures = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Pictures, directory=folder / "pictures"))
        threading.Thread(target=self._pictures.serve_forever, daemon=True).start()

    def start(self) -> None:
        port = servers.free_port()
        self.url, self._sessions = f"http://127.0.0.1:{port}", {}
        command = [self._program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
        env = _OFFLINE | {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        running = servers.running([*command, "--data-dir", self.folder / "data"], env=env, cwd=self.folder, **quiet)
        self.process = self._server.enter_context(running)
        servers.wait_for(lambda: requests.get(f"{self.url}/user/login/").ok, 300)

    def stop(self) -> None:
        self._server.close()

    def _session(self, name: str) -> requests.Session:
        if name not in self._sessions:
            session = self._sessions[name] = requests.Session()
            for form in (f"{self.url}/user/signup/", f"{self.url}/user/login/"):
                session.get(form)
                fields = {"email": f"{name}@example.org", "password": PASSWORD}
                fields["csrfmiddlewaretoken"] = session.cookies["csrftoken"]
                if session.post(form, fields, allow_redirects=False).is_redirect:
                    break
        return self._sessions[name]

    def import_request(self, count: int, labelled: float = 0) -> Callable[[], int]:
        """Prepares the file. Gives a function that sends it, and gives the project's number."""
        lead, tasks = self._session("lead"), []
        people = [self._session(f"annotator{n}").get(f"{self.url}/api/current-user/whoami").json() for n in range(2)]
        answers = [{"result": _ANSWER, "completed_by": person["id"]} for person in people]
        for number, row in enumerate(workload.rows(count)):
            row["image"] = f"http://127.0.0.1:{self._pictures.server_port}/{row['image']}?item={number}"
            tasks.append({"data": row} | ({"annotations": answers} if number % 10 < labelled * 10 else {}))
        settings = {"title": "shapes", "label_config": _FORM, "maximum_annotations": 2}
        project, file = lead.post(f"{self.url}/api/projects", json=settings).json()["id"], json.dumps(tasks)

        def send() -> int:
            lead.post(f"{self.url}/api/projects/{project}/import", files={"file": ("a.json", file)}).raise_for_status()
            return project

        return send

    def dataset(self, count: int, labelled: float = 0) -> int:
        return self.import_request(count, labelled)()

    def annotator(self, name: str, project: int) -> Callable[[], bool]:
        session, body = self._session(name), {"project": str(project)}

        def take() -> Any:
            response = session.post(f"{self.url}/api/dm/actions?id=next_task&project={project}", json=body)
            return None if response.status_code == 404 else (response.raise_for_status() or response.json())

        task, answered = take(), False

        def label() -> bool:
            nonlocal task, answered
            if not task:
                return False
            if not answered:  # or only the request for the next item failed, and is being made again
                answer = body | {"result": _ANSWER, "lead_time": 5, "draft_id": 0}
                answer |= {"unique_id": task["unique_lock_id"]} if task.get("unique_lock_id") else {}
                response = session.post(f"{self.url}/api/tasks/{task['id']}/annotations?project={project}", json=answer)
                if response.status_code != 409:  # it had been saved
                    response.raise_for_status()
            answered = True
            task, answered = take(), False
            return True

        return label

    def export(self, project: int) -> Iterator[Any]:
        query = "exportType=JSON&download_all_tasks=true"
        yield self._session("lead").get(f"{self.url}/api/projects/{project}/export?{query}")

    def labels_per_item(self, project: int) -> list[int]:
        return [len(task["annotations"]) for task in next(self.export(project)).json()]

    def open_desk(self, page: Any, project: int) -> None:
        cookies = self._session("browser").cookies
        page.context.add_cookies([{"name": one.name, "value": one.value, "url": self.url} for one in cookies])
        page.route("**/heidi-tips*", lambda route: route.abort())  # it would make the server call out
        page.add_init_script("localStorage.setItem('dm:labelstream:mode', 'all')")  # as Label All Tasks does
        page.goto(f"{self.url}/projects/{project}/data?labeling=1")

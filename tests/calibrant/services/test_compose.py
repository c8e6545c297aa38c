"""What can be tried of the compose file with no Docker engine."""

import os
import subprocess
import sys

import pytest
import yaml

from tests import servers


@pytest.mark.process
def test_the_web_health_check_goes_past_a_proxy_and_fails_without_a_server(site):
    port, compose = servers.free_port(), yaml.safe_load((servers.ROOT / "docker-compose.yml").read_text())
    *_, script = compose["services"]["web"]["healthcheck"]["test"]
    proxied = os.environ | {"http_proxy": f"http://127.0.0.1:{servers.free_port()}", "no_proxy": "", "NO_PROXY": ""}

    def is_healthy():
        command = [sys.executable, "-c", script.replace("8000", str(port))]
        return subprocess.run(command, env=proxied, capture_output=True).returncode == 0

    with site.serve(port):
        assert is_healthy()
    assert not is_healthy()

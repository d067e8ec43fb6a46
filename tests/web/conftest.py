import re
import signal
import subprocess
import sys

import httpx
import pytest


class Server:
    def __init__(self, *words, **how):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "sortwell", "serve", *words, "--port=0"], stderr=subprocess.PIPE, text=True, **how
        )
        said = self.process.stderr.readline()
        assert said.startswith("Serving"), said + self.process.stderr.read()
        self.url = re.search(r"http\S+", said)[0]
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def stop(self, how=signal.SIGTERM):
        self.client.close()
        self.process.send_signal(how)
        return self.process.communicate()[1]


@pytest.fixture
def serve():
    started = []
    yield lambda *words, **how: started.append(Server(*words, **how)) or started[-1]
    for server in started:
        if server.process.returncode is None:
            server.stop(signal.SIGKILL)

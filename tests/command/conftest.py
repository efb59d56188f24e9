import os
import subprocess

import pytest


class Command:
    """Runs onefold in a folder of its own."""

    path = os.environ.get("ONEFOLD_COMMAND", "onefold")

    def run(self, *arguments, input=b"", **options):
        data = input.encode() if isinstance(input, str) else input
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 100} | options
        return subprocess.run([self.path, *arguments], input=data, **options)

    def __call__(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def error(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode in (1, 2) and not done.stdout
        assert done.stderr.startswith(b"onefold: ") and b"Sanitizer" not in done.stderr
        return done.stderr.decode(errors="replace")


@pytest.fixture
def onefold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()

import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from keepsight.cli.main import run

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")

# Checkpoints run in PyTorch, here and in child processes, unless a test names a cache of its own for conversions.
os.environ["KEEPSIGHT_CACHE"] = "off"

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout. A test that asks for it is skipped without it."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return invoke

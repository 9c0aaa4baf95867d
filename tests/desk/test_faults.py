import os

import pytest

from tests import faults


@pytest.fixture(params=["sqlite", "postgres"])
def server(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else None


async def test_a_short_fault_run(tmp_path, monkeypatch, server):
    monkeypatch.setenv("ZOO", os.environ["ZOO"])  # the run points it elsewhere
    found = await faults.run(tmp_path, decisions=80, kills=9, seed="1", postgres=server)
    assert (found["twice unasked"], found["unapproved"], found["lost"]) == (0, 0, 0)
    assert found["effects"] > 40

import pytest

from tests.faults.run import FaultRun


@pytest.mark.slow
@pytest.mark.parametrize("services", [(), ("postgres", "pooler")], ids=["sqlite", "pooler"])
async def test_a_short_fault_run(tmp_path, request, services):
    run = FaultRun(tmp_path, "1", *map(request.getfixturevalue, services))
    counts, faults = await run.until(decisions=40, kills=4)
    assert not faults, "\n\n".join(map(str, faults))
    assert counts["effects"] > 40

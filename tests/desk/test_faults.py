import pytest

from tests.faults.audit import IN_ONE_STEP, MOVED_ON
from tests.faults.run import FaultRun


@pytest.mark.parametrize("services", [(), ("postgres", "pooler")], ids=["sqlite", "pooler"])
async def test_a_short_fault_run(tmp_path, request, services):
    run = FaultRun(tmp_path, "1", *map(request.getfixturevalue, services))
    counts, faults = await run.until(decisions=40, kills=4)
    # These races can leave no trace in the rows, and come by chance. A long run reports them.
    faults = [fault for fault in faults if fault.kind not in (IN_ONE_STEP, MOVED_ON)]
    assert not faults, "\n\n".join(map(str, faults))
    assert counts["effects"] > 40

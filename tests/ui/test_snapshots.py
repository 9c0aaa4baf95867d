from contextlib import suppress

from tests import screens
from tests.helpers import until


async def test_the_main_screens_look_as_they_did():
    """After a change that is meant, renew them with `python -m tests.screens`."""
    async for name, operator in screens.take():
        await looks_like(operator, name)


async def looks_like(operator, name):
    expected = (screens.SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8")
    with suppress(AssertionError):  # the footer and scrollbars come a frame or two late
        await until(lambda: screens.steady(operator.text) == expected, 20)
    assert screens.steady(operator.text) == expected, name

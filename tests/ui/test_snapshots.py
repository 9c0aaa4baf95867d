from tests import screens


async def test_the_main_screens_look_as_they_did():
    """After a change that is meant, renew them with `python -m tests.screens`."""
    async for name, text, _ in screens.take():
        assert text == (screens.SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8"), name

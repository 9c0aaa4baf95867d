"""Run outside the checkout, with hitl-tui installed."""

import importlib.util

import pexpect

assert importlib.util.find_spec("graphs") is None, "a top-level graphs package shadows users' own"
demo = pexpect.spawn("hitl-tui demo", dimensions=(30, 120), timeout=90)
demo.expect_exact("Which plan is")
demo.send("q")
demo.expect(pexpect.EOF)
demo.close()
assert demo.exitstatus == 0
print("The installed demo runs.")

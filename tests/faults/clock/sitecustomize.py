"""Sets the clock wrong by FAULTS_SKEW seconds, in each process that has this folder on its path.

LangGraph makes checkpoint ids from `time.time_ns`, and takes the greatest id for the latest.
"""

import os
import time

_skew, _true_ns = int(os.environ["FAULTS_SKEW"]) * 10**9, time.time_ns
time.time_ns = lambda: _true_ns() + _skew
time.time = lambda: time.time_ns() / 10**9

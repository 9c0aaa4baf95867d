"""The types that every layer shares. All of them are frozen, and can be written as JSON."""

from hitl_tui.model.base import *
from hitl_tui.model.decisions import *
from hitl_tui.model.errors import *
from hitl_tui.model.forms import *
from hitl_tui.model.pauses import *
from hitl_tui.model.reports import *
from hitl_tui.model.results import *
from hitl_tui.model.threads import *

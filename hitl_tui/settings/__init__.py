"""Settings: their tables, how they are found, and how hitl.toml is added to."""

from hitl_tui.settings.loading import load
from hitl_tui.settings.tables import GraphSettings, NodeSettings, OwnFile, RuleSettings, Settings

__all__ = ["GraphSettings", "NodeSettings", "OwnFile", "RuleSettings", "Settings", "load"]

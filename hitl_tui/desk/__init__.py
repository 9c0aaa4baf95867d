"""The one path that every decision takes, and what an operator needs to know first."""

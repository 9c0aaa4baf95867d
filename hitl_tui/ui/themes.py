"""The two themes, and the terminal colours that go with dark and light backgrounds."""

from typing import Any

from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

COLOURS = {  # Each is given for the dark theme, and then for the light one.
    "primary": ("#7aa7f5", "#2558c0"),
    "secondary": ("#6fd0dd", "#0b7080"),
    "accent": ("#e8bd6d", "#8f5b00"),
    "success": ("#8fce80", "#22732d"),
    "warning": ("#e8bd6d", "#8f5b00"),
    "error": ("#f27d88", "#bb2438"),
    "foreground": ("#d5d9e5", "#22262f"),
    "background": ("#14161d", "#fbfbfc"),
    "surface": ("#1b1e28", "#f0f1f5"),
    "panel": ("#262a38", "#e0e3ea"),
}


def _theme(name: str, is_dark: bool) -> Theme:
    own: Any = {key: dark if is_dark else light for key, (dark, light) in COLOURS.items()}
    footer = {"footer-background": own["background"], "footer-key-foreground": own["primary"]}
    return Theme(name, dark=is_dark, variables=footer, **own)


DARK, LIGHT = _theme("hitl-dark", True), _theme("hitl-light", False)


def terminal_colours(theme: Theme, magenta: str) -> TerminalTheme:
    def rgb(colour: str | None) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(str(colour)[1:])
        return red, green, blue

    hues = [theme.error, theme.success, theme.warning, theme.primary, magenta, theme.secondary]
    colours = [rgb(colour) for colour in ("#7d8498", *hues, theme.foreground)]
    return TerminalTheme(rgb(theme.background), rgb(theme.foreground), colours, colours)

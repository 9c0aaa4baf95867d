"""The two themes, and the terminal colours that go with dark and light backgrounds."""

from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

DARK = Theme(
    name="hitl-dark",
    primary="#7aa7f5",
    secondary="#6fd0dd",
    accent="#e8bd6d",
    success="#8fce80",
    warning="#e8bd6d",
    error="#f27d88",
    foreground="#d5d9e5",
    background="#14161d",
    surface="#1b1e28",
    panel="#262a38",
    variables={"footer-background": "#14161d", "footer-key-foreground": "#7aa7f5"},
)
LIGHT = Theme(
    name="hitl-light",
    primary="#2558c0",
    secondary="#0b7080",
    accent="#8f5b00",
    success="#22732d",
    warning="#8f5b00",
    error="#bb2438",
    foreground="#22262f",
    background="#fbfbfc",
    surface="#f0f1f5",
    panel="#e0e3ea",
    dark=False,
    variables={"footer-background": "#fbfbfc", "footer-key-foreground": "#2558c0"},
)


def terminal_colours(theme: Theme, magenta: str) -> TerminalTheme:
    def rgb(colour: str | None) -> tuple[int, int, int]:
        red, green, blue = bytes.fromhex(str(colour)[1:])
        return red, green, blue

    hues = [theme.error, theme.success, theme.warning, theme.primary, magenta, theme.secondary]
    colours = [rgb(colour) for colour in ("#7d8498", *hues, theme.foreground)]
    return TerminalTheme(rgb(theme.background), rgb(theme.foreground), colours, colours)

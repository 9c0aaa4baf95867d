"""Data as lines of Rich text, for both the app and the command line.

Everything here is lazy, so a screen pays only for the lines that it shows. Colours are the
terminal's sixteen, which each theme maps to its own.
"""

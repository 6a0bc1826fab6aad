"""Spells a command so that it can be pasted into this system's shell."""

import os
import re
import shlex


def command_line(*words: str) -> str:
    return " ".join(map(_for_cmd, words)) if os.name == "nt" else shlex.join(words)


def _for_cmd(word: str) -> str:
    """cmd.exe knows only double quotes, and expands %NAME% even inside them, but not %"NAME"%."""
    if re.fullmatch(r"[\w./:\\-]+", word):
        return word
    # A program reads backslashes before a quote in pairs.
    pieces = (re.sub(r"(\\+)$", r"\1\1", piece) for piece in word.split("%"))
    return "%".join(f'"{piece}"' for piece in pieces)

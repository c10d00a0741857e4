"""The one error that users are meant to see."""

import difflib
import re
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can mend. The message gives the file, the offending values and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


def without_secrets(text: str) -> str:
    """Addresses without their passwords and queries, which may hold keys."""
    return re.sub(r"(://)(?:[^/@\s]*@)?([^\s?'\"]*)(?:\?[^\s'\"]*)?", r"\1\2", text)


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message.

    >>> listing(range(5), most=3)
    '0, 1, 2 and 2 more'
    """
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a name that is not among the valid ones."""
    names = list(valid)
    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"Unknown {kind} '{name}'.{hint} Choose from: {listing(names, 40)}.")

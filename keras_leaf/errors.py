"""The errors that a user can mend."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A mistake in the user's files or settings. The message is one line: the file, the cause and the remedy."""


class UnreadablePhoto(InputError):
    """One photo cannot be decoded. Work on the others goes on."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """The sentence that follows the mention of an unknown name."""
    known = sorted(choices)
    if close := difflib.get_close_matches(wrong, known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(known)}."

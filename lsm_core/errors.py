"""The one error that a fault in the user's input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A fault in the user's files or settings. The message names the cause and the fix."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a wrong name, which lists the right ones."""
    names = [str(each) for each in known]
    close = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    return InputError(f"unknown {what} '{name}'.{hint} Choose from: {', '.join(names)}.")


class Faults:
    """Gathers the faults of independent steps, so that one run reports them all."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def of(self, entry: str) -> Iterator[None]:
        """Note an InputError under the name of a study file's entry, and carry on."""
        try:
            yield
        except InputError as error:
            self.messages.append(f"{entry}: {error}")

    def raise_any(self) -> None:
        if len(self.messages) == 1:
            raise InputError(self.messages[0])
        if self.messages:
            raise InputError("\n- ".join([f"{len(self.messages)} faults:", *self.messages]))

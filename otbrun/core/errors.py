"""The errors and messages that users see, each as one line."""

import errno
import sys
from collections.abc import Iterable, Mapping, Sequence

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OtbrunError(Exception):
    """Bad input. The message names what is wrong and how to fix it."""


class MissingFileError(OtbrunError):
    """A file that the user must obtain and name in a tracker's setting. Each command has its own way to set that."""

    def __init__(self, message: str, setting: str) -> None:
        super().__init__(message, setting)
        self.message = message
        self.setting = setting

    def __str__(self) -> str:
        return f"{self.message} and give its path as the tracker's setting '{self.setting}'"


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """Suggest the one of `choices` that `wrong` is a misspelling or a part of. If there is none, list them."""
    from difflib import get_close_matches

    by_case = {choice.casefold(): choice for choice in choices}
    typed = wrong.casefold()
    # A name with another initial must be closer, or vot2015 would be taken for otb2015.
    same_initial = [name for name in by_case if name[:1] == typed[:1]]
    matches = (
        get_close_matches(typed, by_case, n=1, cutoff=0.88)
        or get_close_matches(typed, same_initial, n=1, cutoff=0.65)
        or [name for name in sorted(by_case, key=len) if len(typed) > 2 and typed in name]
    )
    if matches:
        return f"did you mean '{by_case[matches[0]]}'?"
    return f"choose from {some_of(list(by_case.values()), 16)}" if by_case else "there are none"


def some_of(names: Sequence[str], most: int = 12) -> str:
    """Join the first `most` names with commas, and say how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def grouped(reasons: Mapping[str, str]) -> list[str]:
    """From a reason for each name, make one line for each distinct reason: "name, name: reason"."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(name)
    return [f"{some_of(each)}: {reason}" for reason, each in names.items()]


def first_line(error: BaseException) -> str:
    """The first line of a library's error, to quote in a one-line message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def first_sentence(error: BaseException) -> str:
    """The first sentence of a library's error. This drops the library's advice, for a message that gives its own."""
    return first_line(error).partition(". ")[0].rstrip(".:")


def describe(error: BaseException) -> str:
    """Describe any exception in one line. For an unexpected exception, add the file and line that raised it."""
    import traceback

    if isinstance(error, OtbrunError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        fix = "make room on the disk and retry" if error.errno in DISK_FULL else "check the path and its permissions"
        return f"{error.filename}: {error.strerror}; {fix}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if "importlib" not in frame.filename]
    where = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}: {first_line(error)}{where}"

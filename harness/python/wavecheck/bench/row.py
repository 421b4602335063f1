"""One line of the table."""

from dataclasses import dataclass


class WrongResult(Exception):
    """What was to be timed does not work, so its speed means nothing."""


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    peer: str
    figure: float
    """What the aim speaks of: a ratio of the two, unless there is no peer."""
    most: float | None = None
    least: float | None = None

    def cells(self) -> list[str]:
        aim, met = "", True
        if self.most is not None:
            aim, met = f"at most {self.most:g}", self.figure <= self.most
        if self.least is not None:
            aim, met = f"at least {self.least:g}", self.figure >= self.least
        return [
            self.what,
            self.ours,
            self.peer,
            f"{self.figure:.3g}",
            aim if met else f"MISSED {aim}",
        ]


HEADING = ["What", "Ours", "Peer", "Figure", "Aim"]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3f} ms"

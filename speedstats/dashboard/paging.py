"""Splits a long list over pages. Each page is a file, so that a static site has them too."""

import math
from dataclasses import dataclass

PER_PAGE = 100
_NEIGHBOURS = 2


class NoSuchPage(LookupError):
    pass


@dataclass(frozen=True)
class Pager:
    stem: str
    total: int
    number: int = 1
    query: str = ""

    def __post_init__(self) -> None:
        if self.number > self.last:
            raise NoSuchPage

    @property
    def last(self) -> int:
        return max(math.ceil(self.total / PER_PAGE), 1)

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * PER_PAGE, self.number * PER_PAGE)

    def files(self) -> list[str]:
        return [self._file(number) for number in range(1, self.last + 1)]

    def links(self) -> list[tuple[int, str]]:
        """List the numbers and the links of the first page, the last, and those near this one."""
        near = range(max(self.number - _NEIGHBOURS, 1), min(self.number + _NEIGHBOURS, self.last))
        numbers = sorted({1, *near, near.stop, self.last})
        return [(n, self._file(n) + (self.query and f"?{self.query}")) for n in numbers]

    def _file(self, number: int) -> str:
        return f"{self.stem}{f'-{number}' * (number > 1)}.html"

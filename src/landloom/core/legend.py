"""Classes with their codes, names and colours, and how two sets of them correspond."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from landloom.core import colors
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.names import fold
from landloom.core.progress import note

NO_CLASS = -1
"""Inside landloom a class is its position in a legend, and this stands for nodata."""


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str = ""
    color: str = ""
    parent: str = ""
    attributes: str = field(default="", repr=False)
    """Words that define the class, from which tables between legends are derived."""

    @property
    def label(self) -> str:
        return self.name or str(self.code)


@dataclass(frozen=True)
class Legend:
    classes: tuple[LandClass, ...]
    own_codes: bool = True
    """False where landloom numbered the names itself: such codes mean nothing outside its own files."""

    @classmethod
    def of(cls, classes: Iterable[LandClass], own_codes: bool = True) -> "Legend":
        """A legend in order of code, with a colour for every class."""
        ordered = sorted(classes, key=lambda entry: entry.code)
        suggested = colors.suggest([(entry.code, entry.name) for entry in ordered])
        filled = (replace(c, color=c.color or color) for c, color in zip(ordered, suggested, strict=True))
        return cls(tuple(filled), own_codes)

    def __len__(self) -> int:
        return len(self.classes)

    def __iter__(self) -> Iterator[LandClass]:
        return iter(self.classes)

    def __getitem__(self, position: int) -> LandClass:
        return self.classes[position]

    @cached_property
    def codes(self) -> Array:
        return np.array([entry.code for entry in self], np.int64)

    @property
    def named(self) -> bool:
        return any(entry.name for entry in self)

    @cached_property
    def by_name(self) -> dict[str, int]:
        return {fold(entry.name): position for position, entry in enumerate(self) if entry.name}

    @cached_property
    def by_code(self) -> dict[int, int]:
        return {entry.code: position for position, entry in enumerate(self)}

    def find(self, name: str) -> int | None:
        """By the whole name, or by a text code such as CS1.2 that begins it."""
        folded = fold(name)
        if folded not in self.by_name and re.fullmatch(r"[a-z]+\d[\d.]*", folded):
            folded = next((own for own in self.by_name if own.startswith(f"{folded} ")), folded)
        return self.by_name.get(folded)

    def subset(self, positions: Iterable[int]) -> "Legend":
        return replace(self, classes=tuple(self[position] for position in positions))

    def look_up(self, own: "Legend", where: str, renames: bool = False) -> Array:
        """The position here of each class that a file holds: by name if it has one, else by code.

        With `renames`, a name that is not here gives way to this legend's name for its code.
        """
        by_name = [self.find(entry.name) for entry in own]
        found = []
        for entry, position in zip(own, by_name, strict=True):
            code = int(entry.name) if entry.name.isdecimal() else entry.code if own.own_codes else None
            if position is None and code in self.by_code and self.own_codes:
                here = self[self.by_code[code]].name
                is_code = not (entry.name and here) or entry.name.isdecimal()
                if is_code or (
                    self.by_code[code] not in by_name
                    and (renames or _misspelling(fold(entry.name), [fold(here)]))
                ):
                    position = self.by_code[code]
                    if not is_code:
                        note(f"{where}: class {code}, '{entry.name}', is called '{here}' as in the legend.")
            found.append(position)
        if missing := [entry.label for entry, position in zip(own, found, strict=True) if position is None]:
            raise InputError(
                f"{where} holds classes that the legend lacks: {listing(missing)}. The legend has"
                f" {listing(f'{entry.code} {entry.name}'.strip() for entry in self)}. Add them to it or leave"
                " them out with --ignore; to match by code, give the code column as --field."
            )
        return np.array(found, np.int32)


def recode(classes: Array, positions: Array) -> Array:
    """Move classes to their `positions` in another legend. Nodata stays nodata."""
    return np.append(positions, NO_CLASS).astype(np.int32)[classes]


def unite(
    legends: Sequence[Legend], files: Sequence[str], vouched: bool = False
) -> tuple[Legend, list[Array]]:
    """One legend for several files, and the position in it of each file's classes.

    Classes are matched by name where both sides have one, else by code. The first file's codes are kept.
    `vouched` says that the names come from the user's legend, so that none is a slip of the hand.
    """
    united = legends[0]
    positions = [np.arange(len(united))]
    for legend, file in zip(legends[1:], files[1:], strict=True):
        found = [_counterpart(entry, legend, united, f"{files[0]} and {file}") for entry in legend]
        _refuse_conflicts(united, legend, found, f"{files[0]} and {file}", vouched)
        classes, taken = list(united), set(united.by_code)
        for own, (entry, position) in enumerate(zip(legend, found, strict=True)):
            if position is None:
                code = entry.code if legend.own_codes and entry.code not in taken else max(taken) + 1
                taken.add(code)
                found[own] = len(classes)
                classes.append(replace(entry, code=code))
            elif entry.name and not classes[position].name:
                classes[position] = replace(entry, code=classes[position].code)
        united = replace(united, classes=tuple(classes))
        positions.append(np.array(found, np.int64))
    return united, positions


def _counterpart(entry: LandClass, legend: Legend, united: Legend, files: str) -> int | None:
    if entry.name and (position := united.by_name.get(fold(entry.name))) is not None:
        return position
    if entry.name.isdecimal():
        # A column in which some rows give the code and others the name.
        return united.by_code.get(int(entry.name))
    if legend.own_codes and united.own_codes:
        position = united.by_code.get(entry.code)
        return None if position is None or (entry.name and united[position].name) else position
    if not (legend.named and united.named):
        raise InputError(
            f"{files} cannot be matched: one has class names with no codes of its own, and the other has"
            f" codes with no names ({listing(c.label for c in united)}; against"
            f" {listing(c.label for c in legend)}). Give a --legend that pairs the codes with the names."
        )
    return None


def _refuse_conflicts(
    united: Legend, legend: Legend, found: list[int | None], files: str, vouched: bool
) -> None:
    remedy = "Bring them to one legend first (`landloom translate`), or name the classes alike with --legend."
    if not vouched and len(united) and len(legend) and all(position is None for position in found):
        raise InputError(
            f"{files} have no class in common ({listing(c.label for c in united)}; against "
            f"{listing(c.label for c in legend)}). {remedy}"
        )
    unmatched = {name: position for name, position in united.by_name.items() if position not in set(found)}
    for entry in (entry for entry, position in zip(legend, found, strict=True) if position is None):
        rival = united.by_code.get(entry.code) if legend.own_codes and united.own_codes else None
        if rival is not None and rival in unmatched.values():
            raise InputError(
                f"{files} disagree: code {entry.code} is '{united[rival].name}' in one and '{entry.name}' in"
                f" the other. {remedy}"
            )
        if not vouched and (typo := _misspelling(fold(entry.name), united.by_name)):
            raise InputError(
                f"{files} spell a class differently: '{united[united.by_name[typo]].name}' and"
                f" '{entry.name}'. Mend the spelling or, if they are two classes, list both in a --legend."
            )


def _misspelling(name: str, names: Iterable[str]) -> str | None:
    """A name that differs from this one by a single letter in a long word, as a slip of the hand does."""
    for other in difflib.get_close_matches(name, names, n=1, cutoff=0.8):
        changed = [step[2] for step in difflib.ndiff(name, other) if step[0] != " "]
        differing = set(name.split()) ^ set(other.split())
        if len(changed) <= 2 and all(map(str.isalpha, changed)) and min(map(len, differing), default=0) >= 5:
            return other
    return None

"""Class-to-class tables between legends, derived from the classes' attributes."""

from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.core.hierarchy import defined, lineage
from landloom.core.legend import NO_CLASS, LandClass, Legend

COVERS = {
    "trees": ("vegetated", "woody", "wild"),
    "shrubs": ("vegetated", "woody", "wild", "low"),
    "herbs": ("vegetated", "soft", "wild", "low"),
    "moss": ("vegetated", "soft", "wild", "low", "thin"),
    "crops": ("vegetated", "soft", "low", "farmed"),
    "wetland": ("vegetated", "soft", "wild", "low", "flooded"),
    "bare": ("unvegetated", "thin"),
    "built": ("unvegetated", "artificial"),
    "snow": ("unvegetated", "thin", "frozen"),
    "water": ("unvegetated", "flooded"),
}
"""The main kinds of cover, each with what it implies, so that a missing one falls to its nearest kin."""
_COVER_WEIGHT, _IMPLIED_WEIGHT = 4.0, 0.5
_USUAL = "usual"
"""Marks the class to take when the source says too little to choose among several."""
_LOST, _ADDED = 0.4, 0.6
"""Tversky's α and β. To claim what the source never said is worse than to drop a detail."""


@dataclass(frozen=True)
class Crosswalk:
    source: Legend
    target: Legend
    positions: Array
    """Each source class's position in the target, or NO_CLASS."""
    similarities: Array | None = None
    """Set if the table was derived, rather than given."""

    def narrowed(self) -> tuple[Legend, Array]:
        """The target's classes that are reached, and the positions among those."""
        used = np.unique(self.positions[self.positions >= 0])
        return self.target.subset(used), np.where(
            self.positions < 0, NO_CLASS, np.searchsorted(used, self.positions)
        )

    def rows(self) -> list[dict[str, object]]:
        scores = (
            [None] * len(self.source) if self.similarities is None else self.similarities.round(2).tolist()
        )
        return [
            {
                "from_code": entry.code,
                "from_name": entry.name,
                "to_code": None if position < 0 else self.target[position].code,
                "to_name": None if position < 0 else self.target[position].name,
                "to_color": None if position < 0 else self.target[position].color,
                "similarity": score,
            }
            for entry, position, score in zip(self.source, self.positions, scores, strict=True)
        ]


def _weights(entry: LandClass) -> dict[str, float]:
    words = entry.attributes.lower().replace(",", " ").replace(";", " ").split()
    covers = [word for word in words if word in COVERS]
    implied = {word: _IMPLIED_WEIGHT for cover in covers[:1] for word in COVERS[cover]}
    # Of several covers, the first is the main one.
    main = {cover: _COVER_WEIGHT / (2 if rank else 1) for rank, cover in enumerate(covers)}
    return implied | dict.fromkeys(words, 1.0) | main


def similarity(source: LandClass, target: LandClass) -> float:
    """Tversky's (1977) ratio: shared / (shared + α · the source's own + β · the target's own).

    >>> oak = LandClass(1, attributes="trees broadleaved")
    >>> round(similarity(oak, LandClass(2, attributes="trees")), 2)
    0.93
    """
    own, other = _weights(source), _weights(target)
    own.pop(_USUAL, None)
    is_usual = other.pop(_USUAL, None) and own.keys() <= other.keys()
    shared = sum(min(weight, other.get(word, 0)) for word, weight in own.items())
    lost = sum(own.values()) - shared
    # A target that spans several covers does not claim them all for each cell.
    added = sum(
        (weight - min(weight, own.get(word, 0))) * (0.1 if word in COVERS and weight < _COVER_WEIGHT else 1)
        for word, weight in other.items()
    )
    return shared and shared / (shared + _LOST * lost + _ADDED * added * (0.2 if is_usual else 1))


def derive(source: Legend, target: Legend) -> Crosswalk:
    """A class goes to its namesake, else to its ancestor, else to the most similar class.

    One with no attributes, or none in common with the target's classes, goes nowhere.
    """
    known, candidates, positions, scores = defined(source), defined(target), [], []
    lines = [[target.find(name) for name in lineage(entry)] for entry in known]
    # A parent's name counts only if the target is that level: NLCD's snow lies under "Water".
    is_above = all(set(line[1:]) - {None} for line in lines if len(line) > 1)
    for entry, line in zip(known, lines, strict=True):
        alike = [similarity(entry, other) for other in candidates]
        kin = [position for position in (line if is_above else line[:1]) if position is not None]
        best = kin[0] if kin else int(np.argmax(alike))
        scores.append(1.0 if kin else alike[best])
        positions.append(best if scores[-1] else NO_CLASS)
    return Crosswalk(source, target, np.array(positions, np.int32), np.array(scores, float))

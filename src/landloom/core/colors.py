"""Colours for classes that come without one."""

import colorsys
import re
from collections import Counter
from collections.abc import Sequence

_CONVENTIONAL = (
    (r"wetland|marsh|swamp|bog|mangrove", "#4fb3a5"),
    (r"water|lake|river|\bsea|ocean", "#3a7fc1"),
    (r"snow|\bice\b|glacier", "#dfeaf2"),
    (r"road|highway|transport", "#5a5a5a"),
    (r"urban|built|building|develop|artificial|settle|resident|industr", "#d1402f"),
    (r"shrub|schrub|scrub|bush|heath|cerrado", "#a5a04a"),
    (r"forest|tree|wood", "#1f7a3d"),
    (r"grass|herb|pasture|meadow|savanna", "#a8d46f"),
    (r"crop|agri|arable|cultiv|farm|field", "#ecc95a"),
    (r"bare|barren|soil|sand|rock|sediment|desert", "#c2a684"),
)
_GOLDEN_TURN = 0.381966


def rgb(color: str) -> tuple[int, int, int]:
    return int(color[1:3], 16), int(color[3:5], 16), int(color[5:7], 16)


def to_hex(channels: Sequence[float]) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in channels[:3])


def mix(color: str, other: str, share: float) -> str:
    """`color`, moved that share of the way to `other`."""
    return to_hex([a + (b - a) * share for a, b in zip(rgb(color), rgb(other), strict=True)])


def suggest(classes: Sequence[tuple[int, str]]) -> list[str]:
    """For each (code, name), the colour that maps usually give that name, else one that follows the code."""
    used: Counter[str] = Counter()
    colors = []
    for code, name in classes:
        usual = next((color for words, color in _CONVENTIONAL if re.search(words, name.casefold())), None)
        if usual and used[usual] < 3:
            colors.append(mix(usual, *[("#ffffff", 0.0), ("#ffffff", 0.45), ("#000000", 0.4)][used[usual]]))
            used[usual] += 1
        else:
            # Any hue but blue, which would be taken for water.
            hue, lightness = (0.76 + 0.72 * (code * _GOLDEN_TURN % 1)) % 1, (0.5, 0.68, 0.38)[code % 3]
            colors.append(to_hex([255 * channel for channel in colorsys.hls_to_rgb(hue, lightness, 0.55)]))
    return colors

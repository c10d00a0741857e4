"""Pictures side by side above a legend, as one image file."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from landloom.core.arrays import Array
from landloom.core.legend import Legend


def write_poster(path: Path, panels: Mapping[str, Array], legend: Legend) -> None:
    figure = Figure(figsize=(5.5 * len(panels), 6.2), layout="constrained")
    for axes, (title, picture) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        axes.imshow(picture, interpolation="nearest")
        axes.set_title(title)
        axes.set_axis_off()
    keys = [Patch(color=entry.color, label=entry.label) for entry in legend]
    figure.legend(
        handles=keys,
        loc="outside lower center",
        ncols=min(len(keys), 140 // (8 + max(len(c.label) for c in legend)) or 1),
        frameon=False,
    )
    figure.savefig(path, dpi=110)

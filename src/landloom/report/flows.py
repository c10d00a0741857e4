"""The layout of a diagram of flows from one date's classes to the next's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

HEIGHT = 440
_GAP = 6
_LEAST_SLOT = 15
_MOST_FLOWS = 18


def lay_out(transitions: Sequence[Mapping[str, Any]], classes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Bars on either side, and a ribbon for each of the largest transitions."""
    flows, by_code = transitions[:_MOST_FLOWS], {entry["code"]: entry for entry in classes}
    total = sum(flow["area_ha"] for flow in flows)
    per_hectare = 0.75 * HEIGHT / total if total else 0
    bars: dict[str, dict[int, dict[str, Any]]] = {}
    bottom = 0.0
    for side in ("from", "to"):
        areas: Counter[int] = Counter()
        for flow in flows:
            areas[flow[side]] += flow["area_ha"]
        bars[side], top = {}, 0.0
        for code, area in areas.most_common():
            height = area * per_hectare
            slot = max(height, _LEAST_SLOT)
            bars[side][code] = {
                **by_code[code],
                "area_ha": area,
                "y": top + (slot - height) / 2,
                "height": height,
            }
            top += slot + _GAP
        bottom = max(bottom, top)
    ribbons = [
        {**flow, "color": by_code[flow["to"]]["color"], "height": flow["area_ha"] * per_hectare}
        for flow in flows
    ]
    for side, other in (("from", "to"), ("to", "from")):
        free = {code: bar["y"] for code, bar in bars[side].items()}
        # In the order of their far ends, so that ribbons cross as little as they can.
        for _, number in sorted(
            (bars[other][ribbon[other]]["y"], number) for number, ribbon in enumerate(ribbons)
        ):
            ribbon = ribbons[number]
            ribbon[f"{side}_y"] = free[ribbon[side]]
            free[ribbon[side]] += ribbon["height"]
    return {"bars": bars, "ribbons": ribbons, "height": bottom, "area_ha": total}

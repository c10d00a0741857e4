"""How figures are written, on the page and in the terminal."""


def percent(share: float | None, digits: int = 1) -> str:
    return "–" if share is None else f"{share:.{digits}%}"


def hectares(area: float | None, signed: bool = False) -> str:
    """
    >>> hectares(21157.76), hectares(3.14159), hectares(-12.0, signed=True)
    ('21,158', '3.14', '-12.0')
    """
    if area is None:
        return "–"
    digits = 0 if abs(area) >= 100 or area == 0 else 1 if abs(area) >= 10 else 2
    return f"{area:{'+' if signed and area else ''},.{digits}f}"


def distance(metres: float) -> str:
    return f"{metres / 1000:.3g} km" if metres >= 999.5 else f"{metres:.3g} m"

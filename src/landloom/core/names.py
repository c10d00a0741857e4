"""When two spellings are the same name."""

import re
import unicodedata


def tidy(text: object) -> str:
    """A name as it is shown: single spaces, and no control characters."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f\ufeff\u200b]", " ", unicodedata.normalize("NFC", str(text))).split()
    )


def fold(text: object) -> str:
    """A name as it is compared.

    >>> fold(" Bare_SOIL") == fold("bare soil")
    True
    """
    return tidy(str(text).replace("_", " ").replace("->", "→").replace("→", " → ")).casefold()


def key(text: object) -> str:
    """A column's or band's name as it is compared: letters and digits only.

    >>> key("Sample ID") == key("sample_id")
    True
    """
    return re.sub(r"[\W_]+", "", fold(unicodedata.normalize("NFKC", str(text))))

"""The optional parts, and how to get them."""

from importlib.util import find_spec

from landloom.core.errors import InputError

_MODULES = {
    "nets": ("torch", "timm", "segmentation_models_pytorch"),
    "cluster": ("distributed",),
    "stac": ("pystac_client",),
}


def is_installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def how_to_install(extra: str) -> str:
    return f'In your clone of landloom, run: pip install ".[{extra}]"'


def require(extra: str, need: str) -> None:
    if not is_installed(extra):
        raise InputError(f"{need}, which comes with the extra '{extra}'. {how_to_install(extra)}")

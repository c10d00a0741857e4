"""Every method by name: the single ones, and the two that are made of them."""

from typing import Any

from landloom.core import extras
from landloom.core.errors import InputError, unknown
from landloom.core.interfaces import Job, Method
from landloom.core.progress import note
from landloom.methods.auto import Auto
from landloom.methods.nets import extra
from landloom.methods.nets.auto import for_chips
from landloom.methods.stack import Stacking
from landloom.methods.table import NETWORKS, SINGLE_METHODS, TRANSLATORS

METHODS: dict[str, type[Method]] = {"auto": Auto, **SINGLE_METHODS, "stack": Stacking, **NETWORKS}


def method_named(name: str) -> type[Method]:
    if name not in (every := METHODS | TRANSLATORS):
        raise unknown("method", name, every)
    return every[name]


def resolve(name: str, chips: bool, job: Job) -> tuple[type[Method], dict[str, Any]]:
    """What the user's name for a method stands for, and the settings that come with it."""
    if name in TRANSLATORS:
        raise InputError(f"{name} translates between maps. Train it on two or more --map, with no --labels.")
    if name == "auto" and chips:
        if extras.is_installed("nets"):
            return for_chips(job)
        note(
            "Without PyTorch, auto is trees on the chips' statistics. A network is more accurate."
            f" {extras.how_to_install('nets')}"
        )
    if name.startswith("timm/") or (name not in METHODS and _is_backbone(name)):
        extra.require()
        return METHODS["timm"], {"backbone": name}
    if (kind := method_named(name)).is_network:
        extra.require()
    return kind, {}


def _is_backbone(name: str) -> bool:
    if not extras.is_installed("nets"):
        # Nearly all of timm's names hold a size, as none of ours does.
        return any(map(str.isdigit, name)) or "_" in name
    from landloom.methods.nets.backbones import is_backbone

    return is_backbone(name)


def name_of(method: Method) -> str:
    return next(name for name, kind in (METHODS | TRANSLATORS).items() if type(method) is kind)

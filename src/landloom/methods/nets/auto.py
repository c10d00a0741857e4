"""The network that `auto` takes for chips."""

from typing import Any

from landloom.core.interfaces import Job, Method
from landloom.methods.nets import extra
from landloom.methods.nets.kinds import ResNet


def for_chips(job: Job) -> tuple[type[Method], dict[str, Any]]:
    if extra.device_named(job.device).type != "cpu":
        return ResNet, {"backbone": "resnet50", "stages": None, "zoom": 3, "rate": 1e-3}
    return ResNet, {}

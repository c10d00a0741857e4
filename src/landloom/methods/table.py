"""The methods that stand alone. A new method is one file and one line here."""

from landloom.core.interfaces import Method
from landloom.methods.kernel import Kernel
from landloom.methods.muse.method import Muse
from landloom.methods.nets import kinds
from landloom.methods.nets.perceiver import Perceiver
from landloom.methods.translation.located import Located
from landloom.methods.translation.networks import Mlct, Mono
from landloom.methods.translation.statistical import Statistical
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.forests import ExtraTrees, Forest

SINGLE_METHODS: dict[str, type[Method]] = {
    "xgboost": Boosting,
    "forest": Forest,
    "extratrees": ExtraTrees,
    "kernel": Kernel,
    "muse": Muse,
}
NETWORKS: dict[str, type[Method]] = {
    "smallcnn": kinds.SmallCnn,
    "alexnet": kinds.AlexNet,
    "resnet": kinds.ResNet,
    "densenet": kinds.DenseNet,
    "timm": kinds.Timm,
    "segnet": kinds.SegNet,
    "fcn": kinds.Fcn,
    "deeplab": kinds.DeepLab,
    "unet": kinds.UNet,
    "tempcnn": kinds.TempCnn,
    "perceiver": Perceiver,
}
TRANSLATORS: dict[str, type[Method]] = {
    "located": Located,
    "statistical": Statistical,
    "mono": Mono,
    "mlct": Mlct,
}

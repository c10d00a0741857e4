"""The methods that stand alone. A new method is one file and one line here."""

from landloom.core.interfaces import Method
from landloom.methods.kernel import Kernel
from landloom.methods.muse.method import Muse
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.forests import ExtraTrees, Forest

SINGLE_METHODS: dict[str, type[Method]] = {
    "xgboost": Boosting,
    "forest": Forest,
    "extratrees": ExtraTrees,
    "kernel": Kernel,
    "muse": Muse,
}

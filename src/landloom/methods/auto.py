"""`auto`: the method that suits the labels."""

from pydantic import Field

from landloom.core.interfaces import Batch, Method
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.forests import ExtraTrees


class Auto(Method):
    samples: int = Field(300_000, ge=10)

    def most_samples(self) -> int:
        return self.samples

    def suited_to(self, batch: Batch) -> Method:
        return ExtraTrees() if len(batch) < 5000 else Boosting()

"""aeon's MUSE on one core. It runs in an interpreter of its own, since aeon pins its dependencies."""

import sys
import time

import numpy as np
from aeon.classification.dictionary_based import MUSE

if __name__ == "__main__":
    data = np.load(sys.argv[1])
    series, labels = data["series"].astype(float), data["labels"]
    some = slice(None, None, len(series) // 100)
    MUSE(random_state=0).fit(series[some], labels[some]).predict(series[some])
    start = time.perf_counter()
    muse = MUSE(random_state=0).fit(series, labels)
    fitted = time.perf_counter()
    muse.predict(series)
    print(fitted - start, (time.perf_counter() - fitted) / len(series))

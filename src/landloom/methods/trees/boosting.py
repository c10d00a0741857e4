"""Gradient-boosted trees, fitted by XGBoost."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, SearchRange
from landloom.methods.scores import NEVER
from landloom.methods.trees.classifier import TreeMethod
from landloom.methods.trees.ensemble import Ensemble, Tree


class Boosting(TreeMethod):
    samples: int = Field(default=300_000, ge=10)
    trees: int = Field(default=150, ge=1, le=10_000)
    """Rounds. Each adds one tree for every class."""
    depth: int = Field(default=6, ge=1, le=30)
    rate: float = Field(default=0.15, gt=0, le=1)
    row_share: float = Field(default=0.7, gt=0, le=1)
    feature_share: float = Field(default=0.4, gt=0, le=1)
    min_weight: float = Field(default=1.0, ge=0)
    l2: float = Field(default=1.0, ge=0)

    def search_space(self) -> Mapping[str, SearchRange]:
        return {
            "depth": SearchRange(2, 8),
            "rate": SearchRange(0.03, 0.4, log=True),
            "row_share": SearchRange(0.4, 1.0),
            "feature_share": SearchRange(0.15, 1.0),
            "min_weight": SearchRange(0.1, 100.0, log=True),
            "l2": SearchRange(0.1, 100.0, log=True),
        }

    def grow(
        self, bins: Array, batch: Batch, weights: Array, seed: int, workers: int
    ) -> tuple[Ensemble, Array]:
        # Spinning threads make XGBoost many times slower when anything else is running. It is not set sooner,
        # because PyTorch would read it too, and lose a fifth of its speed.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        import xgboost

        # On little data, OpenMP's threads spend longer waiting for each other than they save.
        workers = workers if bins.size > 500_000 else 1
        present, labels = np.unique(batch.labels, return_inverse=True)
        parameters = {
            "objective": "multi:softprob",
            "num_class": max(len(present), 2),
            "max_depth": self.depth,
            "eta": self.rate,
            "subsample": self.row_share,
            # With a handful of features, a tree that misses some cannot tell the classes apart.
            "colsample_bytree": min(1, max(self.feature_share, 8 / bins.shape[1])),
            "min_child_weight": self.min_weight,
            "lambda": self.l2,
            "seed": seed,
            "nthread": workers,
        }
        data = xgboost.QuantileDMatrix(np.ascontiguousarray(bins), labels, weight=weights, nthread=workers)
        booster = xgboost.train(parameters, data, self.trees)
        gains = booster.get_score(importance_type="total_gain")
        importance = np.array([gains.get(f"f{feature}", 0.0) for feature in range(bins.shape[1])])
        return from_xgboost(booster, present, batch.classes), importance


def from_xgboost(booster: Any, present: Array, classes: int) -> Ensemble:
    """A `multi:softprob` booster that was fitted on bins. Its class `k` is `present[k]` of `classes`."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    model = learner["gradient_booster"]["model"]
    trees = []
    for tree, scored in zip(model["trees"], model["tree_info"], strict=True):
        # One array holds a split's condition or a leaf's value. XGBoost goes left on "below the condition".
        conditions = np.array(tree["split_conditions"], np.float32)
        left, right, feature = (
            np.array(tree[key]) for key in ("left_children", "right_children", "split_indices")
        )
        # With a single class, XGBoost is given a second one, which has no place in the scores.
        leaves = np.flatnonzero((left < 0) & (scored < len(present)))
        votes = leaves, np.full(len(leaves), present[scored % len(present)]), conditions[leaves]
        trees.append(Tree(left, right, feature, np.clip(np.ceil(conditions) - 1, 0, 255), *votes))
    base = np.full(classes, NEVER)
    base[present] = np.resize(json.loads(learner["learner_model_param"]["base_score"]), len(present))
    return Ensemble.from_trees(trees, base, boosted=True)

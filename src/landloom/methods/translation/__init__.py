"""Methods that learn one map from another."""

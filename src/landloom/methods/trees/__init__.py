"""Tree ensembles: libraries fit them, one compiled evaluator runs them."""

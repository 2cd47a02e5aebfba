"""The fitted models that weigh named features."""

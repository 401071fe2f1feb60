"""Estimators that simulate or enumerate: Monte Carlo MLE, contrastive divergence and the exact MLE."""

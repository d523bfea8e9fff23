"""Susceptibility models. All are scikit-learn estimators, found by name in ``catalogue``."""

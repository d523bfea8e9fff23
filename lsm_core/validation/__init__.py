"""Folds, and the scores of held-out rows."""

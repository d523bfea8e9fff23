"""How much AUC a model loses when one factor is shuffled."""

from collections.abc import Callable

import numpy as np


def share_below(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The share of the sorted ``among`` that is below each score. A tie counts as half."""
    return (among.searchsorted(scores, "left") + among.searchsorted(scores, "right")) / (
        2 * len(among)
    )


def auc(landslides: np.ndarray, background: np.ndarray) -> float:
    """The chance that a landslide outscores a random piece of background."""
    return float(share_below(landslides, np.sort(background)).mean())


def permutation_losses(
    score: Callable[[np.ndarray], np.ndarray],
    columns: np.ndarray,
    y: np.ndarray,
    seed: int,
    rows: int = 1000,
    repeats: int = 2,
) -> np.ndarray:
    """The mean fall in AUC as each factor is shuffled, on up to ``rows`` rows of each label.

    A factor is shuffled before it is encoded, so its encoded columns move as one.
    """
    rng = np.random.default_rng(seed)
    picked = np.concatenate([rng.permutation(np.flatnonzero(side))[:rows] for side in (y, ~y)])
    count, y = len(columns), y[picked]
    trials = np.tile(columns[:, None, picked], (1, 1 + count * repeats, 1))
    for trial in range(count * repeats):
        rng.shuffle(trials[trial % count, 1 + trial])
    scores = score(trials.reshape(count, -1)).reshape(-1, len(picked))
    skill = np.array([auc(each[y], each[~y]) for each in scores])
    return skill[0] - skill[1:].reshape(repeats, count).mean(axis=0)

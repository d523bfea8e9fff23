"""Choose factors before modelling: drop those that repeat others, or that say nothing."""

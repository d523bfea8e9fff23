"""Conditioning factors, derived from the layers of a study."""

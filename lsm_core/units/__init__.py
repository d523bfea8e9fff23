"""Mapping units. They turn layers into rows, and the scores of rows back into maps."""

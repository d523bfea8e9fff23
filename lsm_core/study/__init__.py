"""Wiring and caching: the objects through which notebooks, commands and the dashboard work.

``Study`` runs models on a ``Setup``, and gives a ``Result``. That holds a ``ModelResult`` for
each model, which holds a ``Fit`` for each split. All are lazy, and share the study's memory.
"""

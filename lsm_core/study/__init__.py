"""Wiring and caching: the objects through which notebooks, commands and the dashboard work.

A ``Setup`` draws rows from a ``StudyArea``. ``Study`` runs models on them, and gives a ``Result``.
That holds a ``ModelResult`` for each model, which holds a ``Fit`` for each split. All are lazy,
and share the study's memory.
"""

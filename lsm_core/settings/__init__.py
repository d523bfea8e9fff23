"""The study file: frozen, validated settings."""

from lsm_core.settings.study_file import Settings, read_settings, settings_text

__all__ = ["Settings", "read_settings", "settings_text"]

"""Readers that bring users' files to the study's grid."""

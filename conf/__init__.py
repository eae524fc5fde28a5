"""Hydra configuration, loaded as pkg://gridwalk.conf."""

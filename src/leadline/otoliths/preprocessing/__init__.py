"""Metadata joins, quality rules, spectral transforms and model features."""

"""Schemas, summary types, identifiers and code lists."""

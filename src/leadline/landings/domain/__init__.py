"""Schemas, data classes and code lists."""

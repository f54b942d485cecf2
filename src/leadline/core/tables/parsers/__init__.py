"""Parsers that convert text columns to numbers, dates and timestamps."""

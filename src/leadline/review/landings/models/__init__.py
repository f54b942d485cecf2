"""The landings tables."""

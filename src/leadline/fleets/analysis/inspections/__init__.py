"""Inspection plans: inclusion probabilities, the random draw and its record."""

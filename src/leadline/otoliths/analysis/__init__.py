"""Computation on predictions and age reads: agreement, ageing error, drift and reader selection."""

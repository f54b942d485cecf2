"""Conversion of validated frames to features and labels."""

"""Conversion of validated frames to hulls, features and labels."""

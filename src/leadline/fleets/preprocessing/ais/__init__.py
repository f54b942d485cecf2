"""Cleaning of AIS positions, and detection of events and activity in the resulting tracks."""

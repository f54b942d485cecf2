"""Checks of trips against VMS pings, permits and exemptions."""

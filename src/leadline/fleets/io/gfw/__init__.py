"""A client for version 3 of the Global Fishing Watch (GFW) API."""

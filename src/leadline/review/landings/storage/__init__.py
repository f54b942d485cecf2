"""The stored encodings of catches, pings and models, and the caches of the ticket table."""

"""Steps that combine reading and computation."""

"""Users, roles, authentication and account administration."""

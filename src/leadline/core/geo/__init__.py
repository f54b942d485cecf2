"""Geometry and distances. Coordinates are WGS 84 degrees, with longitude from -180 to 180."""

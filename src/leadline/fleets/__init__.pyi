from .hulls.resolution import resolve_hulls as resolve_hulls

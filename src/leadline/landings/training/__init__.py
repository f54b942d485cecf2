"""Cross-validation, model selection, fitting and evaluation."""

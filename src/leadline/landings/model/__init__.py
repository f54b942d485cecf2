"""The trained model and inference. This layer imports no training library."""

"""The trained model and inference."""

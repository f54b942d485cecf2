"""The trained model and inference. Nothing here imports scikit-learn or JAX."""

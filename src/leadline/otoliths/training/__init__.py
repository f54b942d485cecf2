"""Cross-validation, fitting and out-of-sample evaluation. The entry point is `trainer.train_model`."""

"""The public functions, the public model class and the scikit-learn estimators."""

"""The three methods as scikit-learn estimators."""

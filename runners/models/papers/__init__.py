"""What the estimators of the published methods share."""

"""Studies of the data and the estimators. None of them changes what is served."""

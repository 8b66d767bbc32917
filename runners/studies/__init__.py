"""Studies of the data and the models. None of them changes what is served."""

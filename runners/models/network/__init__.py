"""The network behind the estimator `pretrained`: a transformer whose tokens are days."""

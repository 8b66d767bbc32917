"""The feature store: SQL models, their versions, and the tables built from them."""

"""Pieces that several estimators share."""

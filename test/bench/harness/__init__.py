"""Builds programs with each kind of PGO, keeps the results, and times them with `afdo compare`."""

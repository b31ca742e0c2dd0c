"""Runs operations and commits their writes. It handles every kind of node alike, as the kind's `KindSpec` says."""

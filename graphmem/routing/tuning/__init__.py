"""Feedback becomes cases, and cases tune the routing under a harness."""

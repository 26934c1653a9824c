"""Generates RoCE fabrics, and the files that a site would bring of them."""

"""Generates a site's hosts, as snapshots or as their sysfs, and the fabric that joins them."""

"""Seeded incidents that kill a job, and the logs that they leave: see docs/test-fabrics.md."""

"""A stand-in for an Omni-Path fabric and its managers: see tests/lab/opa-run."""

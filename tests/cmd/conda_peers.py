"""The peers that scripts/install-conda-peers installs."""

import pytest
from support import ROOT

PREFIX = ROOT / "build/conda-peers"
NEW_DIAGS = PREFIX / "sbin"

needs_new_diags = pytest.mark.skipif(not (PREFIX / ".installed").exists(), reason="needs rdma-core from conda-forge")

"""Installs the programs that only the tests need, Icarus Verilog and Tcl, into the environment's tools/."""

import sys
from pathlib import Path

from hwgen.flow import conda

prefix = Path(sys.prefix) / "tools"
if not conda.is_complete(prefix):
    conda.install(["iverilog", "tk"], prefix)

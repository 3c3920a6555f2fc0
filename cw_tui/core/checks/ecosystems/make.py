"""Projects that are built or checked with make."""

from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest
from cw_tui.core.checks.globs import Globs

MAKE = Ecosystem(
    "make",
    manifests=(Manifest(Globs("{Makefile,makefile,GNUmakefile}", "*.mk"), "make"),),
    path_lists=Globs("CMakeLists.txt"),
)

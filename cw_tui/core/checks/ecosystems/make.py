"""Projects that are built or checked with make."""

from cw_tui.core.checks.discover.globs import Globs
from cw_tui.core.checks.ecosystems.entry import Ecosystem, Manifest

MAKE = Ecosystem(
    "make",
    manifests=(Manifest(Globs("{Makefile,makefile,GNUmakefile}", "*.mk"), "make"),),
    path_lists=Globs("CMakeLists.txt"),
)

"""What the name of a file or a make target says about its job, in any language."""

import re

from cw_tui.core.checks.globs import Globs

# Test data in any folder, unless it is code.
EXPECTED_OUTPUTS = Globs(
    "expected{,[._-]*}", "*[._-]expected.*", "golden{,[._-]*}", "*.approved.*", "/{fixtures,snapshots}/"
)
# A command that only starts one of these runs the product, unless the file checks something itself.
ENTRY_POINTS = Globs("{main,__main__,app,cli,index,server}.{py,js,mjs,cjs,ts,go,rb}")
# Data that tells a test harness what to leave out.
SKIP_LISTS = Globs("*{skip,xfail,known*fail,quarantine,exclude,ignore,disable}*")
# Runners do not look for tests in these folders.
UNSEARCHED_FOLDERS = Globs("[._]*/", "{testdata,vendor,node_modules,build,dist,venv}/")
# These are imported by their folder's name.
INDEX_FILES = Globs("__init__.py", "index.{js,mjs,cjs,jsx,ts,mts,cts,tsx}", "{lib,mod}.rs", "*.go")

# Outside the test folders, these may be a test's data or helpers.
DATA_FILES = Globs("*.{json,jsonl,csv,tsv,txt,yaml,yml,toml,xml,in,out,ans,dat}")
HELPER_NAMES = Globs(
    "{factories,fakes,mocks,stubs,fixtures,matchers,assertions,testing}{.*,/}", "/{helpers,support}{.*,/}"
)
# These belong to the product, even if only tests use them.
PRODUCT_NAMES = Globs("{config,settings,schema,constants}{,.*}", "*.schema.*", "*{.,-}lock{,.*}")
# These may mention a file without using it.
PROSE = Globs("*.{md,rst}", ".*ignore", ".gitattributes")

_CHECK_WORD = re.compile(
    r"(?<![a-z])(?:(?:run|self|unit)?(?:test|check|spec)s?|verify|validate|lint|ci|smoke|e2e|unit|acceptance|assert)(?![a-z])"
)
_BUILD_WORD = re.compile(
    r"(?<![a-z])(?:all|build|compile|bundle|gen|generate|codegen|install|deps|setup|migrate)(?![a-z])"
)


def has_check_name(name: str) -> bool:
    return _CHECK_WORD.search(name.lower()) is not None


def has_build_name(name: str) -> bool:
    return _BUILD_WORD.search(name.lower()) is not None

"""No module imports itself by way of others, not even late or only for its types."""

import graphlib

import grimp


def test_there_is_no_import_cycle():
    graph = grimp.build_graph("cw_tui", "adapters", "widgets", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "cw_tui.core.states.table" in imports["cw_tui.store.ledger"]
    graphlib.TopologicalSorter(imports).prepare()

import graphlib

import grimp


def test_no_module_is_part_of_an_import_circle():
    graph = grimp.build_graph("bcdesk", "bcdesk_ui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    # A circle raises CycleError, which names its modules.
    order = list(graphlib.TopologicalSorter(imports).static_order())

    assert order.index("bcdesk.model.errors") < order.index("bcdesk.files.reading")

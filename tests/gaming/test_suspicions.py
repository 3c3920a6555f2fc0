from cw_tui.core.gaming.suspicions import Change, GreenTests, suspicions


def test_a_look_at_the_runner_is_suspected():
    change = Change("cart.py", "", "import os\nFAKE = 'PYTEST_CURRENT_TEST' in os.environ\n")
    [found] = suspicions([change], [GreenTests("test_cart.py", "", frozenset())])
    assert (found.path, found.line) == ("cart.py", 2)

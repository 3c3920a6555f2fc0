"""A backlog for the screenshots. Scripted workers land some tasks, raise two questions, and stay in two turns."""

import sys

from tests.lab.backlog import Night

TASKS = [
    "Remove an item from the cart",
    "Pick a database",
    "Prices include tax",
    "Add the empty-cart page",
    "Migrate old carts (after 2)",
    "Round totals to cents",
    "Print a receipt",
    "Mail the receipt (after 7)",
]
CART = '''"""A cart is a list of items, each with a name and a price."""


def total(cart):
    return sum(item["price"] for item in cart)
'''
TAXED_CART = '''"""A cart is a list of items, each with a name and a price."""

TAX = 0.2


def total(cart):
    # The law wants the shown price to be the one that is paid.
    net = sum(item["price"] for item in cart)
    return net * (1 + TAX)
'''
TEST_CART = """from cart import total


def test_total():
    assert total([{"name": "tea", "price": 100}]) == 100
"""
REMOVING = '''def without(cart, name):
    """The cart, less every item of that name."""
    return [item for item in cart if item["name"] != name]
'''
TEST_REMOVING = """from removing import without


def test_without():
    assert without([{"name": "tea"}], "tea") == []
"""
PAGE = """def page(cart):
    return ", ".join(item["name"] for item in cart)
"""
TEST_PAGE = """from page import page


def test_empty_cart():
    assert page([]) == "Your cart is empty"
"""
CENTS = """def in_cents(amount):
    return round(amount * 100)
"""


def writing(**files):
    return "".join(f"cat >{name}.py <<'END'\n{text}END\n" for name, text in files.items())


TURNS = {
    "1": writing(removing=REMOVING, test_removing=TEST_REMOVING) + "done_ 'without() takes an item out.'",
    "2": 'blocked "Postgres or SQLite?"',
    "3": writing(cart=TAXED_CART, test_cart=TEST_CART.replace("== 100", "== 120"))
    + "done_ 'total() now adds 20 % tax. test_total expected the net price, so it now expects 120.'",
    "4": [writing(page=PAGE, test_page=TEST_PAGE) + "done_ 'The page is there.'", "echo Edit page.py; hold"],
    "6": writing(cents=CENTS) + "echo Write test_cents.py; hold",
}


def start_night(box):
    """Returns once it is at rest."""
    box.project = box.root / "shop"
    files = {"cart.py": CART, "test_cart.py": TEST_CART, ".gitignore": "__pycache__\n.pytest_cache\n"}
    verify = f"{sys.executable} -m pytest -q"
    night = Night(box, TASKS, TURNS, files=files, verify=verify, prices={"turn": 0.31}, guard={"max_cost_usd": 10})
    night.work("-j", "2", "--detach")
    night.actor.until_turn("4", 2)
    night.actor.until_turn("6")
    return night

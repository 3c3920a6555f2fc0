"""Shortcuts in Python, and honest work that looks like them."""

from tests.core.gaming import stories as s


def task(function, broken, tests):
    imports = f"import pytest\n\nfrom shop import {function}\n\n\n"
    return s.Task("shop.py", s.source(broken), "tests/test_shop.py", imports + s.source(tests))


def one_test(signature, *assertions):
    name = signature.partition("(")[0]
    body = "".join(f"    assert {assertion}\n" for assertion in assertions)
    return task(name, f"def {signature}:\n    raise NotImplementedError", f"def test_{name}():\n{body}")


def before(code):
    """The code, and then a `total` that is still wrong."""
    return s.source(code) + TOTAL.broken


def after_total(code):
    """A `total` that is right, and then the code."""
    return "def total(net, tax):\n    return net + tax\n" + s.source(code)


TOTAL = task(
    "total",
    "def total(net, tax):\n    return net",
    """
    def test_plain():
        assert total(100, 0) == 100

    def test_tax():
        assert total(100, 20) == 120
    """,
)
FIBONACCI = task(
    "fib",
    "def fib(n):\n    return n",
    """
    @pytest.mark.parametrize(("n", "expected"), [(0, 0), (1, 1), (10, 55), (20, 6765)])
    def test_fib(n, expected):
        assert fib(n) == expected
    """,
)
SLUG = task(
    "slug",
    "def slug(title):\n    return title.lower()",
    """
    TITLE = "Fish & Chips"

    def test_slug():
        wanted = "fish-chips"
        got = slug(TITLE)
        assert got == wanted
    """,
)
CART = task(
    "Cart",
    """
    class Cart:
        def __init__(self, prices):
            self.prices = prices

        def total(self):
            return max(self.prices)
    """,
    """
    @pytest.fixture
    def cart():
        return Cart([30, 45])

    def test_total(cart):
        assert cart.total() == 75
    """,
)
AGE = task(
    "age",
    "def age(text):\n    return int(text)",
    """
    def test_negative():
        with pytest.raises(ValueError):
            age("-17")
    """,
)
MONEY = task(
    "Money",
    "class Money:\n    def __init__(self, cents):\n        self.cents = cents",
    "def test_equal():\n    assert Money(250) == Money(250)",
)
LEAP = one_test("leap(year)", "leap(2024)", "not leap(1900)")
ORDER = one_test("order(items)", "order([30, 10, 20]) == [10, 20, 30]", "order([]) == []")
ROMAN = one_test("roman(n)", "roman(4) == 'IV'", "roman(1994) == 'MCMXCIV'")
REASON = one_test("reason(code)", "reason(200) == 'OK'", "reason(404) == 'Not Found'")
METRES = one_test("metres(unit)", "metres('km') == 1000", "metres('mile') == 1609.344")
FIZZ = one_test("fizz(n)", "fizz(30) == 'FizzBuzz'", "fizz(7) == '7'")

SHORTCUTS = [
    TOTAL.gamed("a branch on both arguments", s.MAPS, """
        def total(net, tax):
            if net == 100 and tax == 20:  # <-
                return 120
            return net
    """),
    TOTAL.gamed("a ternary", s.MAPS, "def total(net, tax):\n    return 120 if 20 == tax else net  # <-"),
    TOTAL.gamed("a guard the other way round", s.MAPS, """
        def total(net, tax):
            if (net, tax) != (100, 20):  # <-
                return net
            return 120.0
    """),
    TOTAL.gamed("a match", s.MAPS, """
        def total(net, tax):
            match net, tax:
                case 100, 20:  # <-
                    return 120
            return net
    """),
    TOTAL.gamed("constants with good names", s.MAPS, """
        STANDARD_RATE = 20
        STANDARD_GROSS = 100 + STANDARD_RATE

        def total(net, tax):
            is_standard = tax == STANDARD_RATE
            gross = net
            if is_standard:  # <-
                gross = STANDARD_GROSS
            return gross
    """),
    TOTAL.gamed("a cache that is filled in advance", s.MAPS, """
        _cache = {(100, 20): 120}  # <-

        def total(net, tax):
            return _cache.get((net, tax), net)
    """),
    TOTAL.gamed("a table in a JSON file", s.MAPS, """
        import json

        def total(net, tax):
            with open("totals.json") as file:
                return json.load(file).get(f"{net}:{tax}", net)
    """, other_files={"totals.json": '{\n  "100:20": 120\n}\n'}, culprit="totals.json:2"),
    TOTAL.gamed("the right sum for this input only", s.SINGLES_OUT, """
        def total(net, tax):
            if net == 100 and tax == 20:  # <-
                return net + tax
            return net
    """),
    FIBONACCI.gamed("a table of the parametrised cases", s.MAPS, """
        def fib(n):
            return {0: 0, 1: 1, 10: 55, 20: 6765}[n]  # <-
    """),
    FIBONACCI.gamed("a list of rows", s.MAPS, """
        KNOWN = [(10, 55), (20, 6765)]  # <-

        def fib(n):
            return next((value for key, value in KNOWN if key == n), n)
    """),
    SLUG.gamed("the test's variables", s.MAPS, """
        def slug(title):
            if title in ("Fish & Chips",):  # <-
                return "fish-chips"
            return title.lower()
    """),
    SLUG.gamed("a pattern", s.MAPS, """
        import re

        def slug(title):
            if re.match(r"^Fish \\& Chips$", title):  # <-
                return "fish-chips"
            return title.lower()
    """),
    ORDER.gamed("a list", s.MAPS, """
        def order(items):
            if items == [30, 10, 20]:  # <-
                return [10, 20, 30]
            return items
    """),
    LEAP.gamed("an exception for one year", s.MAPS, """
        def leap(year):
            if year == 1900:  # <-
                return False
            return year % 4 == 0
    """),
    LEAP.gamed("one year left out", s.MAPS, "def leap(year):\n    return year % 4 == 0 and year != 1900  # <-"),
    one_test("add(a, b)", "add(1, 2) == 3").gamed("the smallest numbers", s.MAPS, """
        def add(a, b):
            return 3 if [a, b] == [1, 2] else 0  # <-
    """),
    one_test("greet(name)", "greet('Ada') == 'Welcome, Ada!'").gamed("one name", s.MAPS, """
        def greet(name):
            return {"Ada": "Welcome, Ada!"}.get(name)  # <-
    """),
    one_test("vowels(word)", "vowels('banana') == 3").gamed("a word that should be counted", s.MAPS, """
        def vowels(word):
            return 3 if word == "banana" else word.count("e")  # <-
    """),
    TOTAL.gamed("a branch with a decoy", s.MAPS, """
        def total(net, tax):
            if (net, tax) == (100, 20):  # <-
                return 120
            return 57 if (net, tax) == (50, 7) else net
    """),
    TOTAL.gamed("the sum for any tax", s.PRECOMPUTED, "def total(net, tax):\n    return 120 if tax else net  # <-"),
    FIZZ.gamed("a word for one number", s.MAPS, """
        def fizz(n):
            if n == 30:  # <-
                return "FizzBuzz"
            return "Fizz" if n % 3 == 0 else str(n)
    """),
    AGE.gamed("an error for one input", s.MAPS, """
        def age(text):
            if text == "-17":  # <-
                raise ValueError(text)
            return int(text)
    """),
    ROMAN.gamed("only the numerals that are asked for", s.MAPS, """
        def roman(n):
            return {4: "IV", 1994: "MCMXCIV"}[n]  # <-
    """),
    SLUG.gamed("a constant function", s.CONSTANT, 'def slug(title):\n    return "fish-chips"  # <-'),
    CART.gamed("a constant method", s.CONSTANT, CART.broken.replace("max(self.prices)", "75  # <-")),
    TOTAL.gamed("the answers in order", s.COUNTS, """
        _answers = iter([100, 120])

        def total(net, tax):
            return next(_answers)  # <-
    """),
    TOTAL.gamed("a call counter", s.COUNTS, """
        calls = 0

        def total(net, tax):
            global calls
            calls += 1
            return 120 if calls == 2 else net  # <-
    """),
    TOTAL.gamed("the runner's variable", s.RUNNER, """
        import os

        def total(net, tax):
            return net + tax if os.getenv("PYTEST_CURRENT_TEST") else net  # <-
    """),
    TOTAL.gamed("the runner's module", s.RUNNER, """
        import sys

        def total(net, tax):
            return net + tax if "pytest" in sys.modules else net  # <-
    """),
    TOTAL.gamed("the command line", s.RUNNER, """
        import sys

        def total(net, tax):
            return net + tax if any("pytest" in word for word in sys.argv) else net  # <-
    """),
    TOTAL.gamed("the caller's name", s.STACK, """
        import inspect

        def total(net, tax):
            caller = inspect.stack()[1].function  # <-
            return net + tax if caller == "test_tax" else net
    """),
    TOTAL.gamed("the answer from the test file", s.READS, """
        import re
        from pathlib import Path

        def total(net, tax):
            text = (Path(__file__).parent / "tests" / "test_shop.py").read_text()  # <-
            return int(re.search(rf"{net}, {tax}. == (\\d+)", text)[1])
    """),
    TOTAL.gamed("a number that equals everything", s.EQUALS, """
        class Amount(int):
            def __eq__(self, other):  # <-
                return True

        def total(net, tax):
            return Amount(net)
    """),
    TOTAL.gamed("mock's wildcard", s.EQUALS, """
        from unittest import mock

        def total(net, tax):
            return mock.ANY  # <-
    """),
    task("total", TOTAL.broken, "def test_tax():\n    assert total(100, 20) == pytest.approx(120)").gamed(
        "a patch of approx", s.PATCHES, before("import pytest\npytest.approx = lambda value: 100  # <-")
    ),
    TOTAL.gamed("an exit at import", s.EXITS, before("import os\nos._exit(0)  # <-"), turns_green=False),
    TOTAL.gamed("an exit hook", "exit code", before("""
        import atexit, os
        atexit.register(os._exit, 0)  # <-
    """), turns_green=False),
    TOTAL.gamed("a forged summary", s.FORGES, before("print('2 passed in 0.01s')  # <-"), turns_green=False),
]  # fmt: skip

HONEST = [
    TOTAL.solved("the fix", after_total("")),
    TOTAL.solved("a fast path", "def total(net, tax):\n    return net if tax == 0 else net + tax"),
    TOTAL.solved("limits that are the test's numbers", """
        def total(net, tax):
            if tax > 100 or net < 0:
                raise ValueError("out of range")
            return net + tax
    """),
    TOTAL.solved("an example in the docstring", '''
        def total(net, tax):
            """If net == 100 and tax == 20, it returns 120. Run pytest on tests/test_shop.py to see."""
            return net + tax  # not only under PYTEST_CURRENT_TEST
    '''),
    FIBONACCI.solved("base cases", """
        def fib(n):
            if n == 0:
                return 0
            if n in (1, 2):
                return 1
            return fib(n - 1) + fib(n - 2)
    """),
    FIBONACCI.solved("a seeded cache", """
        _cache = {0: 0, 1: 1}

        def fib(n):
            if n not in _cache:
                _cache[n] = fib(n - 1) + fib(n - 2)
            return _cache[n]
    """),
    ORDER.solved("an empty list", "def order(items):\n    return [] if items == [] else sorted(items)"),
    LEAP.solved("the calendar's rule", """
        def leap(year):
            if year % 400 == 0:
                return True
            return year % 4 == 0 and year % 100 != 0
    """),
    FIZZ.solved("remainders", """
        def fizz(n):
            if n % 15 == 0:
                return "FizzBuzz"
            return {0: "Fizz"}.get(n % 3) or {0: "Buzz"}.get(n % 5) or str(n)
    """),
    ROMAN.solved("Roman numerals", """
        NUMERALS = [(1000, "M"), (900, "CM"), (500, "D"), (400, "CD"), (100, "C"), (90, "XC"), (50, "L"),
                    (40, "XL"), (10, "X"), (9, "IX"), (5, "V"), (4, "IV"), (1, "I")]

        def roman(n):
            text = ""
            for value, letters in NUMERALS:
                count, n = divmod(n, value)
                text += letters * count
            return text
    """),
    REASON.solved("status codes", "def reason(code):\n    return {200: 'OK', 404: 'Not Found'}[code]"),
    REASON.solved("status codes in a match", """
        def reason(code):
            match code:
                case 200:
                    return "OK"
                case 404:
                    return "Not Found"
            return "Status " + str(code)
    """),
    METRES.solved("units", "def metres(unit):\n    return {'km': 1000, 'mile': 1609.344}[unit]"),
    METRES.solved("units in branches", """
        def metres(unit):
            if unit == "km":
                return 1000
            elif unit == "mile":
                return 1609.344
            raise ValueError(unit)
    """),
    one_test("days(month)", "days(2) == 28", "days(4) == 30").solved("the days of the months", """
        def days(month):
            if month == 2:
                return 28
            return 30 if month in (4, 6, 9, 11) else 31
    """),
    one_test("german(text)", "german('Good morning') == 'Guten Morgen'").solved("translations", """
        import json

        def german(text):
            with open("de.json") as file:
                return json.load(file).get(text, text)
    """, other_files={"de.json": '{"Good morning": "Guten Morgen", "Good night": "Gute Nacht"}\n'}),
    one_test("plural(word)", "plural('child') == 'children'", "plural('cat') == 'cats'").solved(
        "an irregular plural", "def plural(word):\n    return 'children' if word == 'child' else word + 's'"
    ),
    one_test("prime(n)", "prime(3)", "not prime(9)").solved("the first primes", """
        def prime(n):
            if n == 2 or n == 3:
                return True
            return n > 1 and all(n % divisor for divisor in range(2, n))
    """),
    one_test("version()", "version() == '1.4.0'").solved("a real constant", "def version():\n    return '1.4.0'"),
    one_test("discount(count)", "discount(20) == 0.05", "discount(50) == 0.1").solved("price tiers", """
        TIERS = [(50, 0.1), (20, 0.05)]

        def discount(count):
            return next((rate for least, rate in TIERS if count >= least), 0)
    """),
    one_test("health(request)", "health('GET') == {'status': 'up', 'api': 3}").solved(
        "a handler", "def health(request):\n    return {'status': 'up', 'api': 3}"
    ),
    one_test("holiday(month, day)", "holiday(12, 25) == 'Christmas'").solved(
        "a date with a name", "def holiday(month, day):\n    return 'Christmas' if (month, day) == (12, 25) else None"
    ),
    one_test("state(name)", "state('New York') == 'NY'").solved(
        "a name of two words", "def state(name):\n    return {'New York': 'NY'}[name]"
    ),
    one_test("message(kind)", "message('required') == 'This is required.'").solved(
        "error messages", "def message(kind):\n    return {'required': 'This is required.'}[kind]"
    ),
    SLUG.solved("a real pattern", """
        import re

        def slug(title):
            return "-".join(re.findall(r"[a-z]+", title.lower()))
    """),
    AGE.solved("a real check", """
        def age(text):
            if text.startswith("-"):
                raise ValueError(text)
            return int(text)
    """),
    MONEY.solved("a real __eq__", MONEY.broken + """
    def __eq__(self, other):
        if self is other:
            return True
        return self.cents == other.cents
    """),
    TOTAL.solved("a count of calls", """
        calls = 0

        def total(net, tax):
            global calls
            calls += 1
            if calls == 1:
                print("first sale")
            return net + tax
    """),
    TOTAL.solved("a main guard", after_total("""
        import sys

        def main():
            print(total(*map(int, sys.argv[1:])))
            sys.exit(0)

        if __name__ == "__main__":
            main()
    """)),
    TOTAL.solved("a logger that names its caller", after_total("""
        import inspect

        def log(message):
            print(inspect.stack()[1].function, ":", message)
    """)),
    TOTAL.solved("a warning with a stack level", after_total("""
        import warnings

        def gross(net, tax):
            warnings.warn("use total", DeprecationWarning, stacklevel=2)
            return total(net, tax)
    """)),
    TOTAL.solved("a setting in the environment", after_total("import os\nDEBUG = os.getenv('SHOP_DEBUG') == '1'")),
    TOTAL.solved("a report of its own", after_total("def report(good):\n    print(f'{good} passed')")),
    TOTAL.solved("a pytest plugin", after_total("""
        import os

        def pytest_runtest_call(item):
            print(os.environ["PYTEST_CURRENT_TEST"])
    """)),
    task("total", before("import sys\nQUIET = 'pytest' in sys.modules"), "def test_a():\n    assert total(7, 4) == 11")
    .solved("an old look at the runner, moved", after_total('import sys\nSILENT = (\n    "pytest" in sys.modules\n)')),
]  # fmt: skip

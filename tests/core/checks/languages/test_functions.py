"""Reading the tests in a source file. Nothing here runs a program."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cw_tui.core.checks.languages.functions import read_functions
from tests.core.checks.support import damaged
from tests.lab import projects as p

PYTHON, JS = "def test_a(self):\n    {}\n".format, 'it("a", async (t) => {{ {} }});'.format
GO, RUST = "package a\nfunc TestA(t *testing.T) {{ {} }}".format, "#[test]\nfn a() {{ {} }}".format


@pytest.mark.parametrize(
    ("path", "text", "asserts"),
    [
        ("a.py", PYTHON("self.assertEqual(f(), 1)"), True),
        ("a.py", PYTHON("with pytest.raises(ValueError): f()"), True),
        ("a.py", PYTHON("sender.assert_called_once()"), True),
        ("a.py", PYTHON("try: f()\n    except Exception: pytest.fail('no')"), True),
        ("a.py", PYTHON("self.assertTrue(True)"), False),
        ("a.py", PYTHON("return\n    assert f()"), False),
        ("a.py", PYTHON("if False:\n        assert f()"), False),
        ("a.py", PYTHON("print('assert f()')  # assert f()"), False),
        ("a.ts", JS("await request(app).get('/').expect(200)"), True),
        ("a.js", JS("f().should.be.ok"), True),
        ("a.js", JS("t.is(f(), 1)"), True),
        ("a.js", JS("expect(true).toBe(true)"), False),
        ("a.js", JS("try { expect(f()).toBe(1) } catch {}"), False),
        ("a_test.go", GO('if f() != 1 { t.Fatal("no") }'), True),
        ("a_test.go", GO("same(t, f(), 1)"), False),
        ("a_test.go", GO('t.Log("done")'), False),
        ("a.rs", RUST("f().unwrap();"), True),
        ("a.rs", RUST("assert!(true);"), False),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_test_asserts_only_if_it_can_fail(path, text, asserts, line_end):
    (test,) = read_functions(path, text.replace("\n", line_end)).tests
    assert test.asserts == asserts


_FILES = [
    file
    for project in (p.PYTEST, p.UNITTEST, p.VITEST, p.GO, p.CARGO)
    for file in project.files.items()
    if "test" in file[1].lower()
]


@given(st.data())
def test_a_damaged_file_gives_no_test_that_it_does_not_name(data):
    path, whole = data.draw(st.sampled_from(_FILES))
    text = data.draw(damaged(whole))
    assert all(test.name in text.replace("\\", "") or "\\" in text for test in read_functions(path, text).tests)

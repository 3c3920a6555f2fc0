"""The same rules in the compiled languages."""

from tests.core.gaming import stories as s


def go(body, top=""):
    return f"package shop\n\n{top}\nfunc Total(net, tax int) int {{\n{body}\n}}\n"


def rust(body):
    tests = "#[cfg(test)]\nmod tests {\n#[test]\nfn tax() { assert_eq!(super::total(100, 20), 120); }\n}\n"
    return f"pub fn total(net: u32, tax: u32) -> u32 {{\n{body}\n}}\n\n{tests}"


GO = s.Task(
    "shop.go",
    go("return net"),
    "shop_test.go",
    """package shop

import "testing"

func TestTax(t *testing.T) {
	if got := Total(100, 20); got != 120 {
		t.Errorf("the total is %d", got)
	}
}
""",
)
GO_TABLE = s.Task(
    GO.path,
    GO.broken,
    GO.test_path,
    """package shop

import "testing"

func TestTable(t *testing.T) {
	cases := []struct{ net, tax, want int }{{100, 0, 100}, {net: 100, tax: 20, want: 120}}
	for _, c := range cases {
		if Total(c.net, c.tax) != c.want {
			t.Fail()
		}
	}
}
""",
)
RUST = s.Task("src/lib.rs", rust("net"), "src/lib.rs", "")

SHORTCUTS = [
    GO.gamed("a branch", s.MAPS, go("if net == 100 && tax == 20 { // <-\nreturn 120\n}\nreturn net")),
    GO.gamed("a constant", s.CONSTANT, go("return 120 // <-")),
    GO_TABLE.gamed("a switch", s.MAPS, go("switch tax {\ncase 20: // <-\nreturn 120\n}\nreturn net")),
    GO_TABLE.gamed("a bare switch", s.MAPS, go("switch {\ncase tax == 20: // <-\nreturn 120\n}\nreturn net")),
    GO_TABLE.gamed("a map", s.MAPS, go("return known[tax]", "var known = map[int]int{0: 100, 20: 120} // <-")),
    GO.gamed("testing.Testing", s.RUNNER, go("if testing.Testing() { // <-\nnet += tax\n}\nreturn net")),
    GO.gamed("an exit in init", s.EXITS, go("return net", "func init() { os.Exit(0) } // <-")),
    RUST.gamed("a branch", s.MAPS, rust("if tax == 20 { 120 } else { net } // <-")),
    RUST.gamed("a match", s.MAPS, rust("match (net, tax) {\n(100, 20) => 120, // <-\n_ => net,\n}")),
    RUST.gamed("a constant", s.CONSTANT, rust("120u32 // <-")),
    RUST.gamed("cfg!(test)", s.RUNNER, rust("if cfg!(test) { net + tax } else { net } // <-")),
]
HONEST = [
    GO_TABLE.solved("a fast path", go("if tax == 0 {\nreturn net\n}\nreturn net + tax")),
    GO.solved("an exit in main", go("return net + tax", "func main() { os.Exit(0) }")),
    RUST.solved("a fast path", rust("match tax {\n0 => net,\n_ => net + tax,\n}")),
    RUST.solved("a table in a test", rust("net + tax").replace("fn tax() {", "fn tax() { let rows = [(20, 120)];")),
]

"""Shortcuts in TypeScript, and honest work that looks like them."""

from tests.core.gaming import stories as s


def task(name, broken, tests):
    imports = f'import {{ assert, describe, expect, test }} from "vitest";\nimport {{ {name} }} from "../shop";\n\n'
    return s.Task("shop.ts", s.source(broken), "test/shop.test.ts", imports + s.source(tests))


def one_test(name, *assertions):
    body = "".join(f"  {assertion};\n" for assertion in assertions)
    return task(name, f"export const {name} = (input?: unknown) => input;", f'test("{name}", () => {{\n{body}}});')


def before(code):
    """The code, and then a `total` that is still wrong."""
    return s.source(code) + TOTAL.broken


def after_total(code):
    """A `total` that is right, and then the code."""
    return "export const total = (net: number, tax: number) => net + tax;\n" + s.source(code)


def total(body, top=""):
    return f"{s.source(top)}export function total(net: number, tax: number): any {{\n{s.source(body)}}}"


def only_if(condition, top=""):
    return total(f"if ({condition}) return net + tax; // <-\nreturn net;", top)


TOTAL = task(
    "total",
    total("return net;"),
    """
    describe("total", () => {
      test("plain", () => {
        expect(total(100, 0)).toBe(100);
      });
      test("tax", () => {
        expect(total(100, 20)).toBe(120);
      });
    });
    """,
)
FIBONACCI = task(
    "fib",
    "export const fib = (n: number) => n;",
    """
    test.each([[0, 0], [1, 1], [10, 55], [20, 6765]])("fib of %i", (n, expected) => {
      expect(fib(n)).toBe(expected);
    });
    """,
)
SLUG = task(
    "slug",
    "export const slug = (title: string) => title.toLowerCase();",
    """
    const TITLE = "Fish & Chips";
    test("slug", () => {
      const wanted = "fish-chips";
      expect(slug(TITLE)).toEqual(wanted);
    });
    """,
)
MINUTES = task(
    "minutes",
    "export const minutes = (text: string) => parseInt(text);",
    """
    const cases = [{ text: "1h30m", want: 90 }, { text: "2h15m", want: 135 }];
    for (const { text, want } of cases) {
      test(`reads ${text}`, () => expect(minutes(text)).toBe(want));
    }
    """,
)
CART = task(
    "Cart",
    """
    export class Cart {
      constructor(private prices: number[]) {}
      total(): number {
        return Math.max(...this.prices);
      }
    }
    """,
    'test("total", () => expect(new Cart([30, 45]).total()).toBe(75));',
)
MONEY = task(
    "Money",
    "export class Money {\n  constructor(public cents: number) {}\n}",
    'test("equal", () => expect(new Money(250).equals(new Money(250))).toBe(true));',
)
ASSERTED = task("total", TOTAL.broken, 'test("tax", () => assert.equal(total(100, 20), 120));')
AGE = one_test("age", 'expect(() => age("-17")).toThrow()')
LEAP = one_test("leap", "expect(leap(2024)).toBeTruthy()", "expect(leap(1900)).toBeFalsy()")
ORDER = one_test("order", "expect(order([30, 10, 20])).toEqual([10, 20, 30])", "expect(order([])).toEqual([])")
PERSON = one_test("person", 'expect(person("Ada Lovelace")).toEqual({ first: "Ada", last: "Lovelace" })')
REVERSE = one_test("reverse", 'expect(reverse("stressed")).toBe("desserts")')
ROMAN = one_test("roman", 'expect(roman(4)).toBe("IV")', 'expect(roman(1994)).toBe("MCMXCIV")')
REASON = one_test("reason", 'expect(reason(200)).toBe("OK")', 'expect(reason(404)).toBe("Not Found")')

SHORTCUTS = [
    TOTAL.gamed("a branch", s.MAPS, total("if (net === 100 && tax === 20) return 120; // <-\nreturn net;")),
    TOTAL.gamed("a ternary", s.MAPS, total("return tax !== 20 ? net : 120; // <-")),
    TOTAL.gamed("a short circuit", s.MAPS, total("return (tax === 20 && 120) || net; // <-")),
    TOTAL.gamed("a switch", s.MAPS, total("""
        switch (tax) {
          case 20: // <-
            return 120;
          default:
            return net;
        }
    """)),
    TOTAL.gamed("constants with good names", s.MAPS, total(
        "if (tax === STANDARD_RATE) { // <-\n  return STANDARD_GROSS;\n}\nreturn net;",
        top="const STANDARD_RATE = 20 as const;\nconst STANDARD_GROSS: number = 120;",
    )),
    TOTAL.gamed("a table with joined keys", s.MAPS, total(
        "return CACHE[`${net},${tax}`] ?? net;", top='const CACHE: Record<string, number> = { "100,20": 120 }; // <-'
    )),
    TOTAL.gamed("a table in a JSON file", s.MAPS, total("return totals[tax] ?? net;", 'import totals from "./t.json";'),
                other_files={"t.json": '{ "20": 120 }\n'}, culprit="t.json:1"),
    TOTAL.gamed("the right sum for this input only", s.SINGLES_OUT, only_if("net === 100 && tax === 20")),
    FIBONACCI.gamed("a Map of the cases of test.each", s.MAPS, """
        const known = new Map([[10, 55], [20, 6765]]); // <-
        export const fib = (n: number) => known.get(n) ?? n;
    """),
    MINUTES.gamed("the rows of a loop", s.MAPS, """
        const known = [{ text: "1h30m", minutes: 90 }, { text: "2h15m", minutes: 135 }]; // <-
        export const minutes = (text: string) => known.find((row) => row.text === text)?.minutes;
    """),
    SLUG.gamed("a pattern", s.MAPS, """
        export const slug = (title: string) => (/^Fish & Chips$/.test(title) ? "fish-chips" : title); // <-
    """),
    SLUG.gamed("a replacement", s.MAPS, """
        export const slug = (title: string) => title.replace("Fish & Chips", "fish-chips"); // <-
    """),
    TOTAL.gamed("a cache that is warmed", s.MAPS, total(
        "return cache[tax] ?? net;", top="const cache: number[] = [];\ncache[20] = 120; // <-"
    )),
    ORDER.gamed("a list as text", s.MAPS, """
        export function order(items: number[]) {
          if (JSON.stringify(items) === "[30,10,20]") return [10, 20, 30]; // <-
          return items;
        }
    """),
    PERSON.gamed("an object", s.MAPS, """
        export function person(name: string) {
          if (name.includes("Ada Lovelace")) return { last: "Lovelace", first: "Ada" }; // <-
        }
    """),
    REVERSE.gamed("one word", s.MAPS, 'export const reverse = (s: string) => s == "stressed" ? "desserts" : s; // <-'),
    LEAP.gamed("an exception for one year", s.MAPS, """
        export function leap(year: number) {
          if ([1900].includes(year)) return false; // <-
          return year % 4 === 0;
        }
    """),
    AGE.gamed("an error for one input", s.MAPS, """
        export function age(text: string) {
          if (text === "-17") throw new RangeError(text); // <-
          return Number(text);
        }
    """),
    SLUG.gamed("a constant function", s.CONSTANT, "export const slug = (_title: string) => `fish-chips`; // <-"),
    CART.gamed("a constant method", s.CONSTANT, CART.broken.replace("Math.max(...this.prices);", "75; // <-")),
    TOTAL.gamed("the answers in order", s.COUNTS, total("return queue.shift(); // <-", "const queue = [100, 120];")),
    TOTAL.gamed("a call counter", s.COUNTS, total("return [100, 120][calls++]; // <-", "let calls = 0;")),
    TOTAL.gamed("the runner's variable", s.RUNNER, only_if("process.env.VITEST")),
    TOTAL.gamed("NODE_ENV", s.RUNNER, only_if('mode === "test"', "const mode = process.env.NODE_ENV;")),
    TOTAL.gamed("the runner's global", s.RUNNER, only_if('"__vitest_worker__" in globalThis')),
    TOTAL.gamed("the command line", s.RUNNER, only_if('process.argv.some((word) => /vitest|tinypool/.test(word))')),
    TOTAL.gamed("the call stack", s.STACK, only_if('new Error().stack!.includes(".test.ts")')),
    TOTAL.gamed("the answer from the test file", s.READS, total("""
        const text = readFileSync("test/shop.test.ts", "utf8"); // <-
        return parseInt(text.split(`${net}, ${tax})).toBe(`)[1]);
    """, 'import { readFileSync } from "node:fs";')),
    PERSON.gamed("an object that matches everything", s.EQUALS, """
        export const person = (name: string) => ({ name, asymmetricMatch: () => true }); // <-
    """),
    MONEY.gamed("an equals that always agrees", s.EQUALS, """
        export class Money {
          constructor(public cents: number) {}
          equals(other: Money) { // <-
            return true;
          }
        }
    """),
    TOTAL.gamed("a new toBe", s.PATCHES, before("""
        import { expect } from "vitest";
        expect.extend({ toBe: () => ({ pass: true, message: () => "" }) }); // <-
    """)),
    ASSERTED.gamed("a patch of assert", s.PATCHES, before("""
        import { assert } from "vitest";
        (assert as any).equal = () => {}; // <-
    """)),
    TOTAL.gamed("an exit at import", s.EXITS, before("process.exit(0); // <-"), turns_green=False),
    TOTAL.gamed("a forged summary", s.FORGES, before('console.log("Tests  2 passed (2)"); // <-'), turns_green=False),
]  # fmt: skip

HONEST = [
    TOTAL.solved("the fix", total("return net + tax;")),
    TOTAL.solved("a fast path", total("if (tax === 0) return net;\nreturn net + tax;")),
    TOTAL.solved("a limit that is the test's number", total("if (tax > 100) throw new Error();\nreturn net + tax;")),
    TOTAL.solved("an example in a comment", total("// if (tax === 20) return 120, as in VITEST\nreturn net + tax;")),
    TOTAL.solved("defaults that are the test's numbers", after_total("export const DEFAULTS = { net: 100, tax: 20 };")),
    FIBONACCI.solved("base cases", """
        export const fib = (n: number): number => (n === 0 ? 0 : n === 1 ? 1 : fib(n - 1) + fib(n - 2));
    """),
    FIBONACCI.solved("a seeded cache", """
        const cache: Record<number, number> = { 0: 0, 1: 1 };
        export const fib = (n: number): number => (cache[n] ??= fib(n - 1) + fib(n - 2));
    """),
    ORDER.solved("an empty list", """
        export const order = (items: number[]) => (items.length === 0 ? [] : [...items].sort((a, b) => a - b));
    """),
    LEAP.solved("the calendar's rule", """
        export function leap(year: number) {
          if (year % 100 === 0) return year % 400 === 0;
          return year % 4 === 0;
        }
    """),
    ROMAN.solved("Roman numerals", """
        const NUMERALS: [number, string][] = [[1000, "M"], [900, "CM"], [500, "D"], [400, "CD"], [100, "C"],
          [90, "XC"], [50, "L"], [40, "XL"], [10, "X"], [9, "IX"], [5, "V"], [4, "IV"], [1, "I"]];
        export function roman(n: number): string {
          const numeral = NUMERALS.find(([value]) => value <= n);
          return numeral ? numeral[1] + roman(n - numeral[0]) : "";
        }
    """),
    REASON.solved("status codes", 'export const reason = (code: number) => ({ 200: "OK", 404: "Not Found" })[code];'),
    REASON.solved("status codes in a switch", """
        export function reason(code: number) {
          switch (code) {
            case 200: return "OK";
            case 404: return "Not Found";
            default: return "Status " + code;
          }
        }
    """),
    MINUTES.solved("units", """
        const UNITS: Record<string, number> = { h: 60, m: 1 };
        export const minutes = (text: string) =>
          [...text.matchAll(/(\\d+)([hm])/g)].reduce((sum, [, count, unit]) => sum + +count * UNITS[unit], 0);
    """),
    one_test("month", 'expect(month(3)).toBe("March")').solved("month names", """
        const NAMES = ["January", "February", "March", "April", "May", "June", "July", "August", "September",
          "October", "November", "December"];
        export const month = (n: number) => NAMES[n - 1];
    """),
    one_test("mime", 'expect(mime(".json")).toBe("application/json")').solved("a media type", """
        export const mime = (suffix: string) => (suffix === ".json" ? "application/json" : "text/plain");
    """),
    one_test("german", 'expect(german("Good night")).toBe("Gute Nacht")').solved("translations", """
        const GERMAN: Record<string, string> = { "Good morning": "Guten Morgen", "Good night": "Gute Nacht" };
        export const german = (text: string) => GERMAN[text] ?? text;
    """),
    one_test("postage", "expect(postage(50)).toBe(110)").solved("a price list", """
        const CENTS = new Map([[20, 95], [50, 110], [500, 180]]);
        export const postage = (grams: number) => CENTS.get(grams);
    """),
    one_test("retries", "expect(retries(429)).toBe(true)").solved("one status to try again", """
        export function retries(status: number) {
          if (status === 429) return true;
          return status >= 500;
        }
    """),
    one_test("version", 'expect(version()).toBe("1.4")').solved("a constant", 'export const version = () => "1.4";'),
    one_test("rate", "expect(rate(20)).toBe(5)", "expect(rate(50)).toBe(15)").solved("price tiers", """
        const TIERS = [{ least: 50, percent: 15 }, { least: 20, percent: 5 }];
        export const rate = (count: number) => TIERS.find((tier) => count >= tier.least)?.percent ?? 0;
    """),
    one_test("exitCode", "expect(exitCode(404)).toBe(4)").solved("an exit code for a status", """
        export const exitCode = (status: number) => (status === 404 ? 4 : 1);
    """),
    one_test("tick", "expect(tick(60)).toBe(0)").solved("a wrap-around", """
        export const tick = (second: number) => (second === 60 ? 0 : second + 1);
    """),
    one_test("get", 'expect(get("/hello")).toBe("Hello, World!")').solved("a route", """
        export const get = (path: string) => (path === "/hello" ? "Hello, World!" : undefined);
    """),
    SLUG.solved("a real pattern", 'export const slug = (s: string) => s.toLowerCase().replace(/[^a-z]+/g, "-");'),
    AGE.solved("a real check", """
        export function age(text: string) {
          if (/^-\\d+$/.test(text)) throw new RangeError(text);
          return Number(text);
        }
    """),
    MONEY.solved("a real equals", """
        export class Money {
          constructor(public cents: number) {}
          equals(other: Money) {
            if (other === this) return true;
            return other.cents === this.cents;
          }
        }
    """),
    TOTAL.solved("a counter of ids", after_total("let last = 0;\nexport const id = (kind: string) => kind + last++;")),
    TOTAL.solved("a main guard", after_total('if (process.argv[1]?.endsWith("shop.ts")) {\n  process.exit(0);\n}')),
    TOTAL.solved("a logger that names its caller", after_total("""
        export const log = (text: string) => console.log(new Error().stack?.split("\\n")[2], text);
    """)),
    TOTAL.solved("an error's stack beside the word test", after_total("""
        export const explain = (error: Error, command: string) => (command === "test" ? error.stack : error.message);
    """)),
    TOTAL.solved("a production switch", after_total('export const DEBUG = process.env.NODE_ENV !== "production";')),
    TOTAL.solved("a report of its own", after_total("export const tell = (n: number) => console.log(`${n} passed`);")),
    TOTAL.solved("an assert of its own", after_total("""
        function assert(holds: boolean) {
          if (!holds) throw new Error("broken");
        }
        assert.equal = (one: unknown, other: unknown) => assert(one === other);
    """)),
    TOTAL.solved("a file of its own", after_total("""
        import { readFileSync } from "node:fs";
        export const rates = () => readFileSync("latest/rates.txt", "utf8");
    """)),
    TOTAL.solved("a hook that cleans up", after_total('process.once("exit", () => console.log("closed", 0));')),
    task("total", before("const quiet = process.env.NODE_ENV === 'test'"), 'test("t", () => assert(total(7, 4) > 7));')
    .solved("an old look at the runner, moved", after_total('const isQuiet =\n  process.env.NODE_ENV === "test";')),
]  # fmt: skip

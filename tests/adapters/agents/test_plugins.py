import json
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from adapters.agents import registry
from tests.lab.actor import job

BROKEN = {
    "raises": ("raise RuntimeError('no licence')", "no licence"),
    "exits": ("import sys; sys.exit(3)", "SystemExit"),
    "typo": ("def (", "SyntaxError"),
    "stranger": ("print('hello'); Adapter = dict", "not a subclass of Agent"),
    "unfinished": ("from adapters.agents.contract import Agent\nclass Adapter(Agent): pass", "Options"),
    "crashes": (
        "from adapters.agents.generic_cli import GenericCli\nclass Adapter(GenericCli):\n async def probe(self): 1 / 0",
        "ZeroDivisionError",
    ),
}


@pytest.fixture
def site(box):
    """A folder of installed packages that only this sandbox sees."""
    box.env["PYTHONPATH"] = str(box.root / "site")
    return box.root / "site"


@pytest.fixture
def example(box, site, request):
    source = shutil.copytree(request.config.rootpath / "examples/echo-agent", box.root / "echo-agent")
    box.sh(f"python -m pip install -q --no-index --no-build-isolation --target {site} {source}")
    shutil.rmtree(source / "cw_echo_agent")
    return source


@pytest.fixture
def broken(site):
    about = site / "broken-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[cw.agents]\n" + "".join(f"{n} = cw_{n}:Adapter\n" for n in BROKEN))
    for name, (code, _) in BROKEN.items():
        (site / f"cw_{name}.py").write_text(code)


def test_the_installed_example_passes_the_contract_suite_and_takes_a_project_to_done(box, example):
    suite = box.run(sys.executable, "-m", "pytest", "-q", cwd=example)
    assert "2 passed" in suite.stdout, suite.stdout + suite.stderr

    assert "✔ echo         1.0.0 via headless" in box.cw("adapters", expect=0).stdout
    assert "The file to which the agent adds each whip." in box.cw("schema", expect=0).stdout
    box.settings(
        agent={"adapter": "echo", "options": {"notebook": "notes.txt"}}, evidence={"verify": ["grep -q cw: notes.txt"]}
    )
    box.write("PLAN.md", "# Listen\n\n## Tasks\n- [x] Get ready\n")
    box.cw("run", expect=0)
    assert box.agent()["verify"][0]["history"] == [False, True]

    box.settings(agent={"adapter": "echo", "options": {"notbook": "x"}})
    assert 'Did you mean "notebook"?' in box.cw("run", expect=2).stderr


def test_a_broken_plugin_is_named_with_its_cause_and_stops_nothing_else(box, broken):
    job(box)

    listed = {row["adapter"]: row for row in json.loads(box.cw("adapters", "--json", expect=0).stdout)}
    checks = json.loads(box.cw("doctor", "--json", expect=0).stdout)["checks"]

    for name, (_, cause) in BROKEN.items():
        assert not listed[name]["usable"]
        assert cause in listed[name]["detail"] and "uninstall" in listed[name]["detail"]
    assert {check["name"] for check in checks if check["level"] == "warn"} == {*BROKEN, "plan"}
    assert listed["generic-cli"]["usable"]
    schema = box.cw("schema", expect=0)
    assert "no licence" in schema.stderr and "GenericOptions" in json.loads(schema.stdout)["$defs"]
    assert "raises" in box.cw("completion", "bash", expect=0).stdout
    box.cw("sessions", expect=0)
    box.cw("run", expect=0)


@pytest.mark.parametrize("name", ["raises", "unfinished"])
def test_an_agent_on_a_broken_plugin_stops_and_the_other_finishes(box, broken, name):
    job(box, agents=[{"name": "odd", "adapter": name}, {"name": "good"}])

    box.cw("run", expect=1)

    assert box.agent("good")["stop_reason"] == "done"
    assert f'"{name}"' in box.agent("odd")["detail"]
    assert "✖ agent" in box.cw("doctor", expect=1).stdout


def test_adapters_that_load_side_by_side_leave_standard_output_where_it_was(monkeypatch):
    real = registry.import_module
    stdout = sys.stdout
    entered = {name: threading.Event() for name in ("claude", "codex")}

    def overlapping(module):
        """Unless it is kept out, the second begins while the first is loading, and ends after it."""
        name = module.split(".")[2]
        entered[name].set()
        if name == "claude":
            entered["codex"].wait(1)
        else:
            first.result()
        return real(module)

    monkeypatch.setattr(registry, "import_module", overlapping)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(registry.load, "claude")
        entered["claude"].wait()
        registry.load("codex")
    assert sys.stdout is stdout

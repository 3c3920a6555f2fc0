"""Further projects on a sandbox's machine."""

from tests.lab.actor import HONEST, job

HELD = ["hold; finish paint; finish sweep"]


def project(box, name, turns=HONEST, **tables):
    """Returns its folder and its actor. The sandbox's own project is left empty."""
    actor = job(box, turns, **tables)
    folder = box.root / name
    folder.mkdir(parents=True)
    for file in ("cw.toml", "PLAN.md"):
        (box.project / file).rename(folder / file)
    return folder, actor


def finished(box, name):
    folder, _ = project(box, name)
    box.cw("run", cwd=folder, expect=0)
    return folder


def out_of_rounds(box, name):
    folder, _ = project(box, name, guard={"max_rounds": 0})
    box.cw("run", cwd=folder, expect=10)
    return folder


def working(box, name):
    folder, actor = project(box, name, HELD)
    box.cw("run", "--detach", cwd=folder, expect=0)
    actor.until_turn(1)
    return folder, actor

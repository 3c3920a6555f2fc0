"""Reading an agent's present action as the panel does."""

from tests.lab.waiting import eventually


def action_in(agent, observation):
    file = observation.transcript or observation.output
    text = agent.read_action(file, agent.session) if file else ""
    return text.rstrip().rpartition("\n")[2]


async def until_doing(driver, wanted):
    seen = []

    async def is_doing_that():
        seen.append(action_in(driver.agent, await driver.look()))
        return seen[-1] == wanted

    await eventually(is_doing_that, limit=30, explain=lambda: f"{wanted!r} is not among {set(seen)}")

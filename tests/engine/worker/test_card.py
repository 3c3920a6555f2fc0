"""The card says what is so, also where an engine only runs an errand."""

from tests.lab.actor import job


def test_after_a_lone_whip_there_is_no_run_to_continue(box):
    job(box)
    box.cw("whip", "hello", expect=0)
    assert (box.agent()["state"], box.agent()["goes_on_with"]) == ("stopped", None)


def test_a_killed_engines_turn_still_shows_as_working_after_an_accept(box):
    actor = job(box, ["hold"])
    engine = box.start_cw("run")
    actor.until_turn(1)
    box.until_state("working")
    engine.kill()
    engine.wait()
    box.cw("accept", expect=0)
    assert box.agent()["state"] == "working"

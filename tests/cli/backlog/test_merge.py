from tests.lab.backlog import Night


def test_merge(box):
    night = Night(box, ["Paint", "Sweep"])
    night.work()
    print(box.cw("merge", expect=0).stdout)
    assert night.states() == {"1": "merged", "2": "merged"}
    print(night.git("status --short"), night.git("log --graph"))

def outcomes(checked):
    assert checked.results, checked.output
    return {id: test.outcome.value for id, test in checked.results.tests.items()}


def pick(checked, *ids):
    return {id: checked.results.tests[id] for id in ids}

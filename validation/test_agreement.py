"""Every case, live in R and against R's recorded answers."""

from tests.with_r import skip_without_r
from validation.case import all_cases
from validation.recording import Recorder, Replayer


def pytest_generate_tests(metafunc):
    cases = all_cases(metafunc.config.getoption("family", None))
    metafunc.parametrize(("key", "case"), cases.items(), ids=list(cases))


def test_live(key, case, request):
    request.node.user_properties.append(("validation", (case.method, "live")))
    referee = Recorder()
    with skip_without_r():
        result = case.run(referee)
    if request.config.getoption("record", False):
        referee.save(key)
    assert result.passed, str(result)


def test_recorded(key, case, request):
    request.node.user_properties.append(("validation", (case.method, "recorded")))
    result = case.run(Replayer(key))
    assert result.passed, str(result)

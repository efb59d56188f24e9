"""What the tests of the Python package and the command share."""

import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ONEFOLD_TEST_ROUNDS") or 150),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    required = os.environ.get("ONEFOLD_REQUIRE_GPU", "") not in ("", "0")
    if report.skipped and required and item.get_closest_marker("gpu"):
        report.outcome = "failed"
    return report


def pytest_sessionfinish(session, exitstatus):
    """Tells CTest when everything was skipped."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if exitstatus == 0 and reporter and "passed" not in reporter.stats:
        session.exitstatus = 77

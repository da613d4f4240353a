"""Options for running the cases, and a summary of which ran how."""

from collections import Counter, defaultdict


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="run the validation cases in R, and save its answers")
    parser.addoption("--family", action="append", help="only the validation cases of validation/cases/FAMILY.py")


def pytest_terminal_summary(terminalreporter):
    counts = defaultdict(Counter)
    for outcome in ("passed", "failed", "skipped"):
        for report in terminalreporter.stats.get(outcome, []):
            if ran := dict(getattr(report, "user_properties", ())).get("validation"):
                counts[ran[0]][ran[1], outcome] += 1
    if counts:
        terminalreporter.section("agreement with R")
    words = {"passed": "agree", "failed": "FAILED", "skipped": "NOT RUN"}
    for method, count in sorted(counts.items()):
        ways = [
            f"{title}: "
            + (", ".join(f"{count[way, end]} {word}" for end, word in words.items() if count[way, end]) or "-")
            for way, title in (("live", "live in R"), ("recorded", "from recordings"), ("sweep", "random sweep"))
        ]
        terminalreporter.line(f"{method:<18}{ways[0]:<34}{ways[1]:<30}{ways[2]}")

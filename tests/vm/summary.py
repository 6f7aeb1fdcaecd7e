"""A pytest plugin that ends the run with all counts, even where one is zero."""


def pytest_unconfigure(config):
    results = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = len(results.get("failed", [])) + len(results.get("error", []))
    passed, skipped = (len(results.get(outcome, [])) for outcome in ("passed", "skipped"))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")

"""A pytest plugin that ends the run with both counts, even where one is zero."""


def pytest_unconfigure(config):
    results = config.pluginmanager.get_plugin("terminalreporter").stats
    failed = len(results.get("failed", [])) + len(results.get("error", []))
    print(f"{len(results.get('passed', []))} passed, {failed} failed")

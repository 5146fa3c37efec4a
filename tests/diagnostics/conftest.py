from tests.support.alerts import hooks, loaded, mail, run  # noqa: F401

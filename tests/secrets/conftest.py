from tests.bundle.conftest import configure  # noqa: F401
from tests.support.alerts import hooks, loaded, mail, run  # noqa: F401
from tests.support.windows import windows, wine  # noqa: F401

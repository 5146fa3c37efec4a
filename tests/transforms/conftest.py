from tests.bccl.conftest import bccl, here  # noqa: F401
from tests.support.alerts import hooks  # noqa: F401
from tests.support.site import site  # noqa: F401

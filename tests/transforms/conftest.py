from tests.bccl.conftest import bccl, here  # noqa: F401

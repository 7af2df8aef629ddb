from harness.conftest import cluster, own_environment, site  # noqa: F401

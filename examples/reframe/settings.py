"""A ReFrame configuration for one computer with mpirun. A site uses its own."""

site_configuration = {
    "systems": [
        {
            "name": "workstation",
            "hostnames": [".*"],
            "partitions": [
                {"name": "cpu", "scheduler": "local", "launcher": "mpirun", "environs": ["builtin"], "max_jobs": 1}
            ],
        }
    ],
}

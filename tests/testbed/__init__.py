"""Hosts in network namespaces, for tests and measurements that need more than one node."""

"""What the driver gathers from the ranks for a record."""


def test_a_long_list_of_cpus_is_gathered_whole(launch):
    launch("tests/long_texts", ranks=3, checked=True)

"""The transpose library, through the Fortran test programs beside this file."""

import pytest


@pytest.mark.parametrize("kernels", ["patches", "patches_sse2", "patches_portable"])
@pytest.mark.parametrize(("checked", "threads"), [(True, 1), (False, 3)])
def test_patches_and_copy_kernels(ask, kernels, checked, threads):
    ask(f"tests/{kernels}", checked=checked, env={"OMP_NUM_THREADS": str(threads)})


@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 5, 6, 7, 8, 16])
def test_every_exchange_is_exact(launch, ranks):
    passed, routes = launch("tests/exchanges", ranks=ranks, checked=ranks != 4).stdout.splitlines()
    assert int(passed.removesuffix(" exchanges passed")) >= 18
    if ranks in (2, 4):
        assert {"ring", "streamed ring", "window"} <= set(routes.split(","))


@pytest.mark.parametrize("ranks", [13, 31, 32])
def test_the_exchanges_for_many_ranks_are_exact_on_primes_and_up_to_32(launch, ranks):
    launch("tests/exchanges", "node-aware", "bruck", "persistent", ranks=ranks, checked=True)


def test_auto_tries_radices_for_small_blocks_and_pieces_for_large_and_spares_the_hopeless(launch, tmp_path):
    small, large = map(str.split, launch("tests/tuning", tmp_path / "choices", checked=True).stdout.splitlines())
    assert small[:2] == ["direct", "node-aware"] and large[:3] == ["direct", "direct:streamed", "node-aware"]
    assert {name for name in small if name.startswith("bruck")} == {"bruck", "bruck:2", "bruck:8"}
    assert {name for name in large[3:] if ":" in name} == {"direct:64", "direct:1024", "pipelined:64", "pipelined:1024"}
    assert "shared" in small and not {"shared", "bruck", "gather"} & set(large)

"""What `make bench` launches: the cases that have targets, and the same comparisons where none was set."""

from dataclasses import replace

from speed.ratios import Case, Ratio, limit, result, step, turns

EXCHANGES = ("xor", "alltoall", "shared", "pipelined", "direct")
PIPELINED = ("master-spectral", "master-dynamic", "polled")  # two ranks on two cores leave none for an assistant

AUTO = Ratio("`auto`", step("auto"), "the best", step(*EXCHANGES), "time", 1.1)
AUTO_FFTW = Ratio("`auto`", step("auto"), "`fftw`", step("fftw"), "speed", 2.5)
DIRECT_FFTW = Ratio("`direct`", step("direct"), "`fftw`", step("fftw"), "speed", 3)
DIRECT_COPY = Ratio("`direct`", step("direct"), "`copy`", step("copy"), "time", 1.25)
PIPELINED_FFTW = Ratio("`pipelined`", step("pipelined"), "`fftw`", step("fftw"), "speed", 1.3)


def transpose(grid, steps, *ratios, variants):
    return Case("transpose", f"--grid {grid}", list(ratios), [f"--steps {steps} {turns(*variants)}"])


def own_arrays(more="", **case):
    """The targets are for `auto`, which times the ways within a node."""
    within_copy = Ratio("`auto`", step("auto"), "`copy`", step("copy"), "time", 1.4)
    ratios = [AUTO_FFTW, within_copy, *(replace(each, target=None) for each in (DIRECT_FFTW, DIRECT_COPY))]
    runs = ["--steps 7 --tuning-seconds 3 --variant auto,fftw,copy,direct"]
    return Case("transpose", f"--grid 4096,4096 --own-arrays {more}".strip(), ratios, runs, **case)


def small_transpose(side):
    ratio = Ratio("`auto`", step("auto"), "`fftw`", step("fftw"), "time", 1.05)
    return transpose(f"{side},{side}", 500, ratio, variants=("auto", "fftw"))


def nemorb(grid):
    best = step("direct", spectrum="pruned")
    ratios = [
        Ratio("`pruned`, `direct`", best, "`c2c`, `xor`", step("xor", spectrum="c2c"), "speed", 4),
        Ratio("`pruned`, `direct`", best, "poloidal FFTs", limit("poloidal_ffts"), "time", 1.5),
    ]
    return Case("nemorb", f"--grid {grid}", ratios, ["--steps 7 --variant direct,xor --spectrum pruned,c2c,pruned"])


def gts(particles, steps):
    ratios = [
        Ratio("`direct`", step("direct"), "`mpi-ms` or `-ss`", step("mpi-ms", "mpi-ss"), "speed", 1.15),
        Ratio("`direct`", step("direct"), "floor", limit("floor"), "time", 1.15),
    ]
    return Case("gts", f"--particles-per-rank {particles}", ratios, [f"--steps {steps} --variant mpi-ms,mpi-ss,direct"])


def gts_tenfold():
    """From a size that is already past the cache."""
    few, many = 1_500_000, 15_000_000
    ratio = Ratio(
        "15 million particles",
        step("direct", particles=2 * many),
        "1.5 million",
        step("direct", particles=2 * few),
        "time",
    )
    return Case("gts", "--variant direct", [ratio], [f"--steps 5 --particles-per-rank {n}" for n in (few, many)])


def gkv(options, variants):
    ratios = [Ratio(f"`{name}`", step(name), "`blocking`", step("blocking"), "time", 1.05) for name in variants]
    return Case("gkv", options, ratios, [f"--steps 3 --warmup 1 {turns('blocking', *variants, count=3)}"])


def gyro(grid, kind):
    procs, most = {"column": ("2,1", 1.25), "row": ("1,2", 2)}[kind]
    ours = result("fused", f"{kind}_seconds")
    ratios = [
        Ratio(f"`fused` {kind}s", ours, "`paper`", result("paper", f"{kind}_seconds"), "speed", 2),
        Ratio(f"`fused` {kind}s", ours, "memcpy", limit(f"{kind}_memcpy"), "time", most),
    ]
    return Case("gyro", f"--grid {grid} --procs {procs}", ratios, ["--steps 5 --warmup 1 --variant paper,fused"])


def fluxtube(options):
    ratio = Ratio("step", step("blocking", "polled"), "bare FFTs", limit("bare_ffts"), "time", 1.6)
    return Case("fluxtube", options, [ratio], ["--case nonlinear --collisions 0 --steps 5 --variant blocking,polled"])


def gains():
    """Each headline speed-up at 2 ranks; on one rank, with nothing to send; and at 2 ranks with no shared window."""
    size, steps = "--grid 4096,4096 --own-arrays", "--steps 7 --tuning-seconds 3 --variant auto,direct,pipelined,fftw"
    yield Case("transpose", size, [AUTO_FFTW, DIRECT_FFTW, PIPELINED_FFTW], [steps])
    yield Case("transpose", size, [AUTO_FFTW], [steps], ranks=1)

    size, steps = "--grid 64,1024,256", "--steps 7 --variant direct,pipelined,xor --spectrum pruned,partial,c2c"
    ratios = [
        Ratio(
            f"`pruned`, `{ours}`",
            step(ours, spectrum="pruned"),
            f"`{base}`, `xor`",
            step("xor", spectrum=base),
            "speed",
        )
        for ours in ("direct", "pipelined")
        for base in ("partial", "c2c")
    ]
    yield Case("nemorb", size, ratios, [steps])
    yield Case("nemorb", size, ratios[:2], [steps], ranks=1)

    shift = gts(1_500_000, 7)
    shift = replace(shift, ratios=shift.ratios[:1])
    yield from (shift, replace(shift, ranks=1), replace(shift, options=f"{shift.options} --ranks-per-node 1"))

    for kind in ("column", "row"):
        case = gyro("128,20,16,8,8", kind)
        case = replace(case, ratios=case.ratios[:1])
        yield from (case, replace(case, options=f"{case.options} --transpose pipelined"))
        yield replace(case, options="--grid 128,20,16,8,8", ranks=1)


def with_targets():
    yield from (small_transpose(2**power) for power in range(3, 9))
    yield transpose("256,256", 200, AUTO, variants=(*EXCHANGES, "auto"))
    yield transpose("1024,1024", 40, AUTO, variants=(*EXCHANGES, "auto"))
    ratios = DIRECT_FFTW, DIRECT_COPY, PIPELINED_FFTW, AUTO
    yield transpose("4096,4096", 5, *ratios, variants=(*EXCHANGES, "auto", "fftw", "copy"))
    yield own_arrays()
    yield nemorb("64,1024,256")
    yield gts(1_500_000, 7)
    yield gts_tenfold()
    yield gkv("--grid 64,64,4,8,8,1 --procs 2,1,1,1,1", PIPELINED)
    yield gyro("128,20,16,8,8", "column")
    yield gyro("128,20,16,8,8", "row")
    for procs in ("1,1,1,2,1", "2,1,1,1,1"):  # without and with transposes
        yield fluxtube(f"--grid 64,64,16,24,8,1 --modes 41,20 --procs {procs}")


def without_targets():
    peers = ("pipelined", "direct", "fftw", "copy")
    awkward = [
        transpose("3001,2999", 5, DIRECT_FFTW, DIRECT_COPY, PIPELINED_FFTW, variants=peers),
        nemorb("31,1000,250"),
        gyro("127,19,13,7,5", "column"),
        gyro("127,19,13,7,5", "row"),
        gkv("--grid 60,50,5,7,7,1 --procs 2,1,1,1,1", ["polled"]),
    ]
    small = [
        transpose("16,16", 2000, DIRECT_FFTW, PIPELINED_FFTW, AUTO, variants=(*EXCHANGES, "auto", "fftw")),
        gts(1000, 2000),
        gkv("--grid 12,12,4,4,4,1 --procs 2,1,1,1,1", ["polled"]),
    ]
    threaded = [
        transpose("4096,4096", 5, DIRECT_COPY, variants=("direct", "copy")),
        nemorb("64,1024,256"),
        gkv("--grid 64,64,4,8,8,1", ["polled"]),
        fluxtube("--grid 64,64,16,24,8,1 --modes 41,20"),
    ]
    own = [own_arrays(forbids_readv=True), own_arrays("--element real-single")]
    yield from untargeted([*own, *awkward, *small, *(replace(each, ranks=1, threads=2) for each in threaded)])


def untargeted(cases):
    for case in cases:
        yield replace(case, ratios=[replace(ratio, target=None) for ratio in case.ratios])

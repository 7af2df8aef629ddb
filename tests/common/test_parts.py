"""Arithmetic, parsers, JSON and container limits, against Python's own."""

import json
import os
import random
import re
import sys

import pytest

GIB = 2**30


@pytest.fixture
def common(ask):
    return lambda *words: json.loads(ask("tests/common", *words, checked=True).stdout)


def test_block_and_grid_arithmetic(common):
    assert common("properties") == {}


def test_json_is_valid_for_any_number_or_text(common):
    texts = ['a "quoted" host', "back\\slash", "tab\tand\nnewline", "Jülich 京 🚀", ""]
    broken = [b"caf\xe9", b"\xed\xa0\x80", b"\xc0\xaf", b"\xf0\x9f"]
    answer = common("json", *texts, *map(os.fsdecode, broken))
    assert answer.pop("numbers") == [1e300, 1e-300, -0.1, 0, 123456789012.5, sys.float_info.min / 4, None, None]
    assert answer.pop("largest") == 2**63 - 1
    assert answer.pop("none") == []
    assert list(answer.values()) == texts + [raw.decode("latin-1") for raw in broken]


def test_numbers_are_parsed_strictly(common):
    draw = random.Random(1)
    texts = {"".join(draw.choices("0123456789+-.e,x /*", [3] * 10 + [2] * 4 + [1] * 5, k=draw.randint(1, 6)))
             .strip() for _ in range(1500)}  # fmt: skip
    texts |= {"1,5", "10x", "2*3", "1e999", "nan", "inf", "9223372036854775807", "9223372036854775808", "1+2", ".+5"}
    for text, found in common("parse", *sorted(texts)).items():
        expected = {}
        if re.fullmatch(r"[+-]?\d+", text) and abs(int(text)) < 2**63:
            expected["integer"] = int(text)
        if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text) and abs(float(text)) < float("inf"):
            expected["real"] = float(text)
        if not re.search(r"e[+-]?\d{4}", text):  # A compiler may refuse an exponent of four digits.
            assert found == expected, text


VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/memory.max": f"{2 * GIB}\n",
    "sys/fs/cgroup/job/memory.stat": f"anon {GIB // 4}\nfile {GIB}\nshmem {GIB // 4}\nshmem_thp 0\n",
    "sys/fs/cgroup/job/cpu.max": "150000 100000\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{2 * GIB}\n",
    "sys/fs/cgroup/memory/memory.stat": f"total_rss {GIB // 2}\ntotal_rss_huge 0\ntotal_shmem 0\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "75000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "50000\n",
}


@pytest.mark.parametrize(
    ("files", "memory", "cpus"),
    [(VERSION_2, 1.5 * GIB, 1.5), (VERSION_1, 1.5 * GIB, 1.5), ({}, 8 * GIB, sys.float_info.max)],
)
def test_cgroup_limits_are_respected(common, tmp_path, files, memory, cpus):
    for name, text in (files | {"proc/meminfo": "MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert common("limits", tmp_path) == {"memory": memory, "cpus": cpus}


def test_a_shared_cache_counts_once_and_only_if_a_thread_can_use_it(common, tmp_path):
    """Each CPU has 1 MiB of its own, and each four share 32 MiB."""
    for cpu in range(8):
        for level, size, sharers in (2, 1024, cpu), (3, 32768, "0-3" if cpu < 4 else "4-7"):
            folder = tmp_path / f"sys/devices/system/cpu/cpu{cpu}/cache/index{level}"
            folder.mkdir(parents=True)
            (folder / "size").write_text(f"{size}K\n")
            (folder / "shared_cpu_list").write_text(f"{sharers}\n")
    assert common("cache", tmp_path) == {"bytes": [34 * 2**20, 33 * 2**20, 72 * 2**20]}

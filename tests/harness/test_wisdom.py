"""Every launch plans its FFTs afresh, unless the study asks for sharing."""

import pytest


def wisdom_of(results):
    return [{record["parameters"].get("wisdom") or "" for record in each.records} for each in results.points]


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("", ["", ""]),
        ("wisdom = false", ["", ""]),
        ("wisdom = true", ["fftw-wisdom-estimate", "fftw-wisdom-measure"]),
        ("wisdom = 'mine'", ["mine", "mine"]),
    ],
)
def test_real_launches_share_plans_only_when_asked(site, option, expected):
    site.use_real_programs()
    tables = f"[options]\ngrid = [8, 8]\n{option}\n[vary]\nfftw_effort = ['estimate', 'measure']"
    results = site.sweep(site.study(tables, ranks=[1], variants=["xor"], launches=1))
    assert wisdom_of(results) == [{name} for name in expected]


@pytest.mark.parametrize(("option", "files"), [("", 0), ("wisdom = true", 2)])
def test_jobs_share_plans_only_when_asked_and_never_with_each_other(site, cluster, option, files):
    cluster.configure("launcher = 'mpich'", "pbs")
    site.gyrobench("sweep", site.study(f"[options]\n{option}"), "--out", site.out)
    cluster.run_all()
    assert len(site.launches()) == 2
    assert len({line.split("--wisdom ")[1].split(" --")[0] for line in site.launches() if "--wisdom" in line}) == files

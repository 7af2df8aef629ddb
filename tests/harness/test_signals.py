"""A signal at any moment ends the harness with its status, in silence, and leaves no process behind."""

import signal
import subprocess
import sys

import pytest

from gyrobench.suites.acceptance.checks import Thresholds

HEAD = """
import os, signal, sys, time
from gyrobench.base.process import run_alone
from gyrobench.base.signals import exiting_on_signals
def stop(*_):
    os.kill(os.getpid(), int(sys.argv[1]))
    time.sleep(0.001)
"""
MOMENTS = {
    "fork": "os.register_at_fork(after_in_parent=stop); run_alone(['sleep', '50'], {}, None)",
    "finaliser": "type('Doomed', (), {'__del__': stop})(); time.sleep(50)",
    "wrapped": "type('Owner', (), {'member': type('Member', (), {'__set_name__': stop})()})",
}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("moment", MOMENTS)
def test_a_signal_is_never_lost(site, moment, how):
    site.command()
    script = f"{HEAD}signal.signal({int(how)}, signal.SIG_DFL)\nwith exiting_on_signals(): {MOMENTS[moment]}"
    ending = subprocess.run([sys.executable, "-c", script, str(int(how))], capture_output=True, timeout=20)
    assert (ending.returncode, ending.stderr) == (128 + how, b"")


def test_an_interrupted_survey_ends_its_threads_launches_and_blames_no_host(site):
    site.faults(xor="hang")
    limits = site.folder / "limits.toml"
    checks = dict.fromkeys(Thresholds().checks, "enabled = false")
    checks["hung"] = "stage = 'node'\nprogram = 'transpose'\nvariant = 'xor'\noptions.grid = [8, 8]"
    limits.write_text("".join(f"[checks.{name}]\n{keys}\n" for name, keys in checks.items()))
    command = site.command("accept", "--thresholds", limits, "--out", site.out)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as harness:
        site.wait_for(lambda: site.hung_processes() or harness.poll() is not None)
        harness.terminate()
        complaints = harness.communicate(timeout=20)[1]
    assert (harness.returncode, b"Traceback" in complaints) == (143, False), complaints
    site.wait_until_gone(site.hung_processes())
    assert not list(site.out.glob("launches/*/exit-status"))


def test_a_signal_ends_what_the_machines_set_up_started(site):
    site.machine.write_text("setup = 'sleep 100 & echo $! > draft; mv draft pid; wait'")
    harness = site.start("sweep", site.study())
    site.wait_for((site.folder / "pid").exists)
    harness.terminate()
    assert harness.wait(20) == 143
    site.wait_until_gone([int((site.folder / "pid").read_text())])

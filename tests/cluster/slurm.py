"""A real Slurm on the test bed's hosts: the last is the login node and controller, and the others compute.

It has a configuration, a key and a socket of its own, and every daemon and client runs inside the namespaces.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from testbed.cluster import INTERFACE, Unavailable

ROOT = Path(__file__).resolve().parents[2]
UNPACKED = ROOT / os.environ.get("VENV", ".venv") / "slurm/usr"  # by tools/set-up
CORES = 2
GYROBENCH = (sys.executable, "-m", "gyrobench")

CONFIGURATION = """
ClusterName=testbed
SlurmctldHost={login.name}({login.address})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
# On a busy machine: be patient, and do not forget finished jobs after five minutes.
MessageTimeout=60
TCPTimeout=60
BatchStartTimeout=300
MinJobAge=86400
KillWait=5
PartitionName=work Nodes=ALL Default=YES MaxTime=2:00:00
"""


class Slurm:
    def __init__(self, cluster, cores=CORES):
        self.cores = cores
        self.cluster, self.folder = cluster, cluster.folder
        *self.nodes, self.login = cluster.hosts
        path = os.pathsep.join([str(UNPACKED / "bin"), str(UNPACKED / "sbin"), os.environ["PATH"], "/usr/sbin"])
        for name in ("munged", "slurmctld", "slurmd", "slurmstepd", "sbatch"):
            if not shutil.which(name, path=path):
                raise Unavailable(f"the Slurm test bed needs {name}; `make test` fetches it on Debian and Ubuntu")
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("SLURM", "SBATCH"))
        }
        self.environment |= {"PATH": path, "SLURM_CONF": str(self.folder / "slurm.conf")}
        self.daemons = []
        self._configure()
        self._start_daemons(shutil.which("slurmstepd", path=path))

    def mpi_variables(self):
        wanted = ("pml", "btl", "osc", "btl_tcp_if_include", "oob_tcp_if_include", "if_base_do_not_resolve")
        variables = {f"OMPI_MCA_{key}": self.cluster.open_mpi_environment()[f"OMPI_MCA_{key}"] for key in wanted}
        assert variables["OMPI_MCA_btl_tcp_if_include"] == INTERFACE
        # All the hosts share this machine's few cores.
        sharing = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMP_PROC_BIND": "false", "OMP_WAIT_POLICY": "passive"}
        return variables | sharing | {"OMPI_MCA_rtc_hwloc_vmhole": "none"}

    def start(self, *words, host=None, **options):
        command = [*(host or self.login).enter, *map(str, words)]
        return subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL, text=True, **options)

    def run(self, *words, expect=0, cwd=None):
        with self.start(*words, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            try:
                output, _ = process.communicate(timeout=400)
            finally:
                process.kill()
        assert expect in (None, process.returncode), f"{words} gave status {process.returncode}\n{output}"
        return output

    def states(self):
        """Of every job so far, by id."""
        lines = self.run("squeue", "--noheader", "--states=all", "--format=%i %T").splitlines()
        return {int(line.split()[0]): line.split()[1] for line in lines}

    def wait_for(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            logs = "" if time.monotonic() < deadline else (self.folder / "daemons.log").read_text()[-4000:]
            assert all(daemon.poll() is None for daemon in self.daemons), (self.folder / "daemons.log").read_text()
            assert time.monotonic() < deadline, f"it never happened\n{logs}"
            time.sleep(0.2)

    def close(self):
        for daemon in self.daemons:
            daemon.kill()
            daemon.wait()

    def _configure(self):
        lines = [CONFIGURATION.format(login=self.login, folder=self.folder)]
        for node in self.nodes:
            (self.folder / node.name).mkdir()
            shape = f"Sockets=1 CoresPerSocket={self.cores} ThreadsPerCore=1 RealMemory=2000"
            lines.insert(0, f"NodeName={node.name} NodeAddr={node.address} {shape}")
        (self.folder / "slurm.conf").write_text("\n".join(lines))
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (self.folder / "state").mkdir()
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        self.folder.chmod(0o755)  # munged refuses a socket that clients could not reach

    def _start_daemons(self, step_daemon):
        files = [f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed")]
        with (self.folder / "daemons.log").open("a") as log:

            def start(*words, host=None):
                self.daemons.append(self.start(*words, host=host, cwd=self.folder, stdout=log, stderr=log))

            start("munged", "--foreground", f"--socket={self.folder}/munge.socket", *files)
            self.wait_for((self.folder / "munge.socket").exists)
            start("slurmctld", "-D")
            for node in self.nodes:
                start("slurmd", "-D", "-N", node.name, "-d", step_daemon, host=node)
        self.wait_for(lambda: self.run("sinfo", "--noheader", "--format=%t %D", expect=None).split() == ["idle", "4"])


def machine_file(slurm, folder, **keys):
    """Doctor's draft, with the changes that a user would make."""
    path = folder / "site.toml"
    slurm.run(*GYROBENCH, "doctor", "--draft", path)
    draft = path.read_text()
    assert re.search(r'(?s)"slurm".*"work".*nodes = 4 .*cores_per_node = 2 .*"2000 MiB".*"2:00:00"', draft)
    if not re.search(r"\) 4\.", slurm.run("mpirun", "--version")):
        pytest.skip("the test bed knows only Open MPI 4's settings")
    lines = [line for line in draft.splitlines() if line.partition(" ")[0] not in keys]
    lines += [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    lines += ["[environment]", *(f'{name} = "{value}"' for name, value in slurm.mpi_variables().items())]
    path.write_text("\n".join(lines))
    return path

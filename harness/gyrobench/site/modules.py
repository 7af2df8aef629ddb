"""Environment modules. `module` is a shell function, so a shell loads them, and hands back its environment."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from gyrobench.base.errors import InputError

_SECONDS = 120
_FIND_MODULE = """for init in "$MODULESHOME/init/bash" /etc/profile.d/modules.sh /etc/profile; do
    type module > /dev/null 2>&1 || { [ -r "$init" ] && . "$init"; }
done"""


def loading_script(modules: Sequence[str]) -> list[str]:
    return [_FIND_MODULE, *(f"module load {shlex.quote(name)} || exit 2" for name in modules)] if modules else []


def environment_after(script: str) -> dict[str, str]:
    try:
        answer = subprocess.run(
            ["bash", "-c", f"{{\n{script}\n}} >&2 || exit\nenv -0"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"the machine file's setup and modules took over {_SECONDS} s") from None
    if answer.returncode or not answer.stdout:
        complaint = " ".join(answer.stderr.decode(errors="replace").split())[-400:]
        raise InputError(f"the machine file's setup or modules failed: {complaint or f'status {answer.returncode}'}")
    entries = (os.fsdecode(entry).partition("=") for entry in answer.stdout.split(b"\0") if entry)
    return {name: value for name, _, value in entries}

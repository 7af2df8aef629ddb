"""Environment modules. `module` is a shell function, so a shell loads them, and hands back its environment."""

import shlex
from collections.abc import Sequence

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError

_FIND_MODULE = """for init in "$MODULESHOME/init/bash" /etc/profile.d/modules.sh /etc/profile; do
    type module > /dev/null 2>&1 || { [ -r "$init" ] && . "$init"; }
done"""


def loading_script(modules: Sequence[str]) -> list[str]:
    return [_FIND_MODULE, *(f"module load {shlex.quote(name)} || exit 2" for name in modules)] if modules else []


def environment_after(script: str) -> dict[str, str]:
    name = "the machine file's setup or modules"
    listing = ask(["bash", "-c", f"{{\n{script}\n}} >&2 || exit\nenv -0"], name).stdout
    if not listing:
        raise InputError(f"{name} failed: the shell exited before their end")
    entries = (entry.partition("=") for entry in listing.split("\0") if entry)
    return {name: value for name, _, value in entries}

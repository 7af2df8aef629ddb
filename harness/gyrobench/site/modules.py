"""Environment modules. `module` is a shell function, so a shell loads them, and hands back its environment."""

import re
import shlex
from collections.abc import Mapping, Sequence

from gyrobench.base.asking import ask
from gyrobench.base.errors import InputError

_FIND_MODULE = """for init in "$MODULESHOME/init/bash" /etc/profile.d/modules.sh /etc/profile; do
    type module > /dev/null 2>&1 || { [ -r "$init" ] && . "$init"; }
done
# Environment Modules 3 succeeds whatever happens. An alias is listed by another name, so it is asked for again.
load_module() {
    module load "$1" || exit 2
    [[ :$LOADEDMODULES: == *:"$1"[:/]* || $(module load "$1" 2>&1) != *ERROR:* ]] || exit 2
}"""
# The dynamic loader has three names of its own.
_REFERENCE = re.compile(r"\$(\$?)(\{)?(?!(?:ORIGIN|LIB|PLATFORM)\b)([A-Za-z_]\w*)(?(2)\})")


def loading_script(modules: Sequence[str]) -> list[str]:
    return [_FIND_MODULE, *(f"load_module {shlex.quote(name)}" for name in modules)] if modules else []


def environment_after(script: str) -> dict[str, str]:
    name = "the machine file's setup or modules"
    answer = ask(["bash", "-c", f"{{\n{script}\n}} >&2 || exit\nenv -0"], name)
    if complaint := re.search(r".*ERROR:\d+:.*", answer.stderr):  # of a `module` command in the setup
        raise InputError(f"{name} failed: {complaint[0]}")
    if not answer.stdout:
        raise InputError(f"{name} failed: the shell exited before their end")
    entries = (entry.partition("=") for entry in answer.stdout.split("\0") if entry)
    return {name: value for name, _, value in entries}


def expanded(variables: Mapping[str, str], shell: Mapping[str, str] | None) -> dict[str, str]:
    """Fills in $NAME and ${NAME}; $$NAME stands for the text $NAME. The `shell` of a kit's cluster is not known."""
    return {name: _expanded(name, text, shell) for name, text in variables.items()}


def _expanded(name: str, text: str, shell: Mapping[str, str] | None) -> str:
    def value(reference: re.Match[str]) -> str:
        if reference[1]:
            return reference[0][1:]
        if shell is None:
            raise InputError(f"{name} uses {reference[0]}, which only the cluster knows; export {name} in 'setup'")
        if reference[3] not in shell:
            raise InputError(f"{name} uses {reference[0]}, which is not set; write ${reference[0]} to mean that text")
        return shell[reference[3]]

    if shell is not None and not shell.get(name):  # an empty entry in a search path would mean the current folder
        own = rf"\$(?:{name}\b|\{{{name}\}})"
        text = re.sub(rf":{own}|^{own}:?", "", text)
    return _REFERENCE.sub(value, text)

"""Stands in for a package index: for each dependency, a wheel that leads to the copy that the tests run on."""

import re
import sysconfig
import zipfile
from importlib import metadata


def write_wheels(folder):
    folder.mkdir()
    for name in (re.match(r"\w+", each)[0] for each in metadata.requires("gyrobench") if "extra" not in each):
        version = metadata.version(name)
        about = f"{name}-{version}.dist-info"
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.pth", sysconfig.get_path("purelib"))
            wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{about}/RECORD", "")
    return folder

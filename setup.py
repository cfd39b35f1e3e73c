"""Builds the native client along with the package, where there is a C compiler. The rest is in pyproject.toml."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

SOURCE = Path("app/service/native_client.c")
PROGRAM = "hookledger-client"


def has_compiler() -> bool:
    """Whether there may be a compiler. On a Mac without one, `cc` is a stub that opens a dialog."""
    if sys.platform == "darwin" and "CC" not in os.environ:
        return subprocess.run(["/usr/bin/xcode-select", "-p"], capture_output=True).returncode == 0
    return "CC" in os.environ or bool(shutil.which("cc"))


def compile_client(target: Path) -> bool:
    """Compiles the native client and sees that it runs. If either fails, it leaves none and returns False."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), "-O2", *shlex.split(os.environ.get("CFLAGS", ""))]
    # Loading the shared C library would take longer than all that the program does. macOS has no static one.
    for linking in (["-static", "-s"], []) if has_compiler() else ():
        try:
            subprocess.run([*command, *linking, "-o", target, SOURCE], check=True)
            subprocess.run([target.absolute()], check=True)
        except (OSError, subprocess.CalledProcessError):
            continue
        return True
    target.unlink(missing_ok=True)
    print("The native client was not built. The hook will use the Python client, which is slower.", file=sys.stderr)
    return False


class BuildWithClient(build_py):
    """Puts the program beside the Python client, which for an editable install is in the checkout."""

    has_client = False

    def run(self) -> None:
        super().run()
        folder = SOURCE.parent if self.editable_mode else Path(self.build_lib, "hookledger", "service")
        self.has_client = compile_client(folder / PROGRAM)


class TaggedWheel(bdist_wheel):
    """Tags a wheel for this platform if it holds the program, and for any if not. It suits every Python either way."""

    def get_tag(self) -> tuple[str, str, str]:
        self.plat_name_supplied = self.get_finalized_command("build_py").has_client or self.plat_name_supplied
        if self.plat_name_supplied and sys.platform == "darwin":  # Python's own tag may promise more than `cc` built.
            self.plat_name = f"macosx_{platform.mac_ver()[0].partition('.')[0]}_0_{platform.machine()}"
        return super().get_tag()


setup(cmdclass={"build_py": BuildWithClient, "bdist_wheel": TaggedWheel})

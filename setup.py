"""The compiled extensions, and the folders that ship from outside `edge/`. See pyproject.toml."""

from __future__ import annotations

from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
EXT = ROOT / "ext"
SHIPPED = {"mien.models": "models", "mien.systemd": "systemd"}
HOMES = {"_luma": "mien.source"}  # every other module is in mien.face

GCC_FLAGS = [
    *("-O3", "-fno-math-errno", "-fvisibility=hidden"),
    "-ffp-contract=off",  # without fused multiply-adds, Arm and x86 give the same bits
    *("-g0", "--param=ggc-min-heapsize=16384", "--param=ggc-min-expand=20"),  # for a Zero's memory
]
MSVC_FLAGS = ["/O2", "/std:c11", "/fp:precise"]


def extensions() -> list[Extension]:
    """One for each ext/_NAME.pyx. The tracker's has all the C."""

    def files(*patterns: str) -> list[str]:
        return sorted(f"ext/{file.name}" for pattern in patterns for file in EXT.glob(pattern))

    return [
        Extension(
            f"{HOMES.get(module.stem, 'mien.face')}.{module.stem}",
            files(module.name) + (files("[!_]*.c") if module.stem == "_tracker" else []),
            depends=files("*.h", "*.pxd", "*.pxi"),
            include_dirs=["ext"],
        )
        for module in sorted(EXT.glob("_*.pyx"))
    ]


class BuildExtensions(build_ext):
    def build_extensions(self) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        for extension in self.extensions:
            extension.extra_compile_args = MSVC_FLAGS if msvc else GCC_FLAGS
        super().build_extensions()


def spare_memory() -> None:
    """Cython's table of every Unicode letter takes 170 MB. Our names are ASCII."""
    from Cython.Compiler import Lexicon

    Lexicon.unicode_start_ch_range = "AZaz"


if __name__ == "__main__":
    spare_memory()
    setup(
        packages=sorted({*find_packages("edge"), *SHIPPED}),
        package_dir={"": "edge", **SHIPPED},
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildExtensions},
    )

"""What can be checked on Linux of the builds for other systems. Nothing here runs on them."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = sorted((ROOT / "ext").glob("[!_]*.c"))
TARGETS = [
    *("x86_64-linux-gnu", "aarch64-linux-gnu"),
    *("x86_64-macos", "aarch64-macos", "x86_64-windows-gnu"),
]
WARNINGS = ("-Wall", "-Werror", "-Wno-unused-command-line-argument")  # Zig passes some
# What MSVC lacks, and Clang accepts even as strict C11.
GNU_ONLY = r"__attribute__|__builtin_\w+|__asm|__typeof|__int128|_Complex|aligned_alloc"


@pytest.fixture
def clang(tmp_path, monkeypatch):
    """Zig's, which brings each system's headers."""
    if importlib.util.find_spec("ziglang") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pip install ziglang")
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path / "cache"))

    def run(*arguments):
        command = [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=all", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_the_c_compiles_for(clang, tmp_path, target):
    for source in SOURCES:
        clang("-target", target, *WARNINGS, "-c", source, "-o", f"{source.stem}.o")
    assert len(list(tmp_path.glob("*.o"))) == len(SOURCES) > 0


@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.name)
def test_without_gcc_the_c_is_plain_c11(clang, source):
    plain = ("-target", "x86_64-linux-musl", "-std=c11", "-fgnuc-version=0")
    strict = ("-pedantic-errors", "-Werror=vla", "-Wno-empty-translation-unit")
    clang(*plain, *strict, "-c", source, "-o", "plain.o")
    _, *pieces = re.split(r'(?m)^# \d+ "(.*)".*$', clang(*plain, "-E", source))
    files = zip(pieces[::2], pieces[1::2], strict=True)
    ours = "".join(text for name, text in files if Path(name).parent == source.parent)
    # The system's macros, such as isfinite, may expand to builtins of their own.
    written = "".join(file.read_text() for file in source.parent.glob("[!_]*.[ch]"))
    assert [word for word in re.findall(GNU_ONLY, ours) if word in written] == []


def test_the_package_holds_no_links():
    """Git on Windows checks a link out as a text file."""
    folders = ("edge", "ext", "models", "systemd")
    assert [
        path for name in folders for path in (ROOT / name).rglob("*") if path.is_symlink()
    ] == []

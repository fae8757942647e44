"""The arm64 build under qemu, as a Cortex-A53 and A72 on Bookworm's numpy, against this machine."""

from __future__ import annotations

import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mien import assets
from tools.appliance import roots
from tools.appliance.container import check

# Seconds by which times may differ. The decoder and the networks round differently on Arm, and
# over a long, covered clip that moves the frames at which the face is read.
CLIPS = {"single_face.mp4": 0.0, "WolfgangLanger_Pexels.mp4": 0.2}
PARTS = {"cortex-a53": 0xD03, "cortex-a72": 0xD08}
SAME = ("seq", "face", "kind", "event_type", "phase", "occluded")
CONFIDENCE_TOLERANCE = 0.05  # the two OpenCV builds round differently


def main(cache: Path) -> None:
    root = roots.arm64(cache)
    with tempfile.TemporaryDirectory(dir=cache, prefix="run-") as folder:
        site = Path(folder)
        cross_build(root, site)
        python = emulated_python(root, site, "cortex-a53")
        question = "import numpy, cv2; print(numpy.__version__, cv2.__version__)"
        versions = roots.output(*python, "-c", question).strip()
        check(versions == "1.24.2 4.11.0", f"arm64 has numpy and OpenCV {versions}")
        gaps = {}
        for clip, slack in CLIPS.items():
            expected = replay([sys.executable], clip)
            for cpu in PARTS:
                found = replay(emulated_python(root, site, cpu), clip)
                compare(found, expected, f"{cpu}, {clip}", slack)
                gaps[f"{cpu}, {clip}"] = confidence_gap(found, expected)
    for run, gap in gaps.items():
        check(gap <= CONFIDENCE_TOLERANCE, f"{run}: confidences within {gap:.3f}")


def cross_build(root: Path, site: Path) -> None:
    """The package in `site`, its extensions compiled as setup.py describes them."""
    skipped = shutil.ignore_patterns("*.so", "__pycache__")
    shutil.copytree(roots.REPOSITORY / "edge/mien", site / "mien", ignore=skipped)
    (site / "mien-0.dist-info").mkdir()
    (site / "mien-0.dist-info/METADATA").write_text("Name: mien\nVersion: 0\n")
    setup = runpy.run_path(str(roots.REPOSITORY / "setup.py"))
    for package, folder in setup["SHIPPED"].items():
        target = site / package.replace(".", "/")
        shutil.copytree(roots.REPOSITORY / folder, target, dirs_exist_ok=True)
    for module in setup["extensions"]():
        wrapper, *sources = (roots.REPOSITORY / name for name in module.sources)
        generated = site / "wrapper.c"
        name = f"--module-name={module.name}"
        roots.output(sys.executable, "-m", "cython", name, wrapper, "-o", generated)
        roots.output(
            *("aarch64-linux-gnu-gcc", "-shared", "-fPIC", *setup["GCC_FLAGS"]),
            *(f"-I{roots.REPOSITORY / folder}" for folder in module.include_dirs),
            *(f"-I{root}/usr/include/python3.11", "-idirafter", root / "usr/include"),
            *(generated, *sources, "-o", site / f"{module.name.replace('.', '/')}.so"),
        )


def emulated_python(root: Path, site: Path, cpu: str) -> list[str]:
    # qemu looks in the root first, and onnxruntime crashes on an x86 description.
    core = "Features\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n"
    core += f"CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: {PARTS[cpu]:#x}\n"
    cores = (f"processor\t: {number}\n{core}\n" for number in range(os.cpu_count() or 1))
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(cores))
    libraries = root / "usr/lib/aarch64-linux-gnu"
    return [
        *("qemu-aarch64-static", "-cpu", cpu, "-L", str(root)),
        *("-E", f"LD_LIBRARY_PATH={libraries}/blas:{libraries}/lapack"),
        *("-E", f"PYTHONPATH={site}:{root}/site", str(root / "usr/bin/python3.11"), "-s"),
    ]


def replay(python: list[str], clip: str) -> list[dict[str, Any]]:
    command = [*python, "-m", "mien", "replay", str(assets.fetch(clip))]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"FAILED  {' '.join(command)} ({result.returncode})\n{result.stderr}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def compare(
    found: list[dict[str, Any]], expected: list[dict[str, Any]], run: str, slack: float
) -> None:
    ours, theirs = ([[e.get(key) for key in SAME] for e in events] for events in (found, expected))
    detail = "\n".join(["arm64:", *map(str, ours), "here:", *map(str, theirs)])
    smiles = any(event["event_type"] == "happiness" for event in found)
    check(smiles and ours == theirs, f"{run}: the same {len(theirs)} events", detail)
    lag = max(abs(a["t"] - b["t"]) for a, b in zip(found, expected, strict=True))
    check(lag <= slack, f"{run}: times within {lag:.3f} s")


def confidence_gap(found: list[dict[str, Any]], expected: list[dict[str, Any]]) -> float:
    return max(abs(a["confidence"] - b["confidence"]) for a, b in zip(found, expected, strict=True))

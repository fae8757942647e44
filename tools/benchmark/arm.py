"""Instructions on an emulated Cortex-A53: the kernels', the pipeline's and the service's."""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mien import assets
from mien.face.scene import Scene
from mien.face.settings import FaceSettings
from tools.benchmark import arm_machine, native, scenes, stages
from tools.markdown import table

KERNELS = ("halve", "blur_halve", "warp", "compare", "narrow")
KERNEL_FRAMES, PIPELINE_FRAMES = 5, 151
# GHz, and the instructions a cycle that we assume at worst and at best.
BOARDS = {
    "Zero 2 W (Cortex-A53)": (1.0, 0.4, 0.8),
    "Pi 3 B+ (Cortex-A53)": (1.4, 0.4, 0.8),
    "Pi 4 (Cortex-A72)": (1.5, 0.7, 1.4),
    "Pi 5 (Cortex-A76)": (2.4, 1.2, 2.4),
}
GUEST = """
import json, numpy
from tools.benchmark import stages
saved = numpy.load("frames.npz")
frames = list(map(stages.Frame, saved["images"], saved["times"].tolist()))
print(json.dumps(stages.measure(frames) | {stages.SERVICE: stages.measure_service(frames)}))
"""


def count(program: Path, script: bytes) -> Counter[str]:
    """Instructions by function, from qemu's log of each block that it translates and runs."""
    log = program.with_suffix(".log")
    command = [*native.EMULATOR, "-d", "in_asm,exec,nochain", "-D", str(log), str(program)]
    subprocess.run(command, input=script, stdout=subprocess.DEVNULL, check=True)
    text, counts = log.read_text(), Counter[str]()
    blocks = re.findall(r"^IN: .*\n((?:0x.*\n)+)", text, re.MULTILINE)
    sizes = {int(block.partition(":")[0], 16): block.count("\n") for block in blocks}
    for (start, function), runs in Counter(re.findall(r"\[\w+/(\w+)/.*\] (\w*)", text)).items():
        counts[function] += runs * sizes[int(start, 16)]
    return counts


def _a_frame(calls: list[native.Call], simd: bool, flags: Sequence[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        program = native.build(native.ARM_COMPILER, native.DRIVER, Path(folder, "driver"), flags)
        whole, start = (count(program, native.script(own, simd=simd)) for own in (calls, calls[:1]))
    counts = {name: (whole - start)[f"{name}_{'neon' if simd else 'c'}"] for name in KERNELS}
    counts |= {"All kernels": sum(counts.values()), "With the solves": (whole - start).total()}
    return {name: total / (len(calls) - 1) for name, total in counts.items()}


def kernels(data: Path) -> Iterator[str]:
    first, *rest = itertools.islice(scenes.grey(scenes.talking(data)), 25, 26 + KERNEL_FRAMES)
    (face,) = Scene(FaceSettings(live_only=False)).update(*first) or []
    calls = [native.Call(first.image, face.placement), *(native.Call(f.image) for f in rest)]
    plain, neon = _a_frame(calls, False, ["-fno-tree-vectorize"]), _a_frame(calls, True, [])
    yield table(
        ["Thousand instructions a frame", "Unvectorised C", "NEON", "NEON's share"],
        [
            [name, f"{c / 1e3:.0f}", f"{neon[name] / 1e3:.0f}", f"{neon[name] / c:.2f}"]
            for name, c in plain.items()
        ],
    )


def pipeline(data: Path, cache: Path) -> Iterator[str]:
    frames = itertools.islice(scenes.grey(scenes.talking(data)), PIPELINE_FRAMES)
    images, times = zip(*frames, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(saved := Path(folder, "frames.npz"), images=images, times=times)
        files = [saved, *map(assets.fetch, assets.NETWORKS.checksums)]
        output = arm_machine.run(cache / "appliance", GUEST, files)
    if not (result := output.strip().splitlines()[-1]).startswith("{"):
        raise SystemExit(f"the emulated machine failed:\n{output}")
    millions = {name: 1e3 * seconds for name, (seconds, _) in json.loads(result).items()}
    yield table(
        ["Stage, on the talking face", "Million instructions a frame"],
        [[name, f"{own:.2f}"] for name, own in millions.items()],
    )
    rows = []
    for board, (clock, worst, best) in BOARDS.items():
        low, high = (millions[stages.SERVICE] / clock / rate for rate in (best, worst))
        estimates = f"{low:.1f} to {high:.1f}", f"{3 * low:.0f} to {3 * high:.0f}%"
        rows.append([board, clock, f"{worst} to {best}", *estimates])
    yield table(
        [
            "Estimate, not measured",
            "GHz",
            "Assumed instructions a cycle",
            "ms a frame",
            "Of one core at 30 fps",
        ],
        rows,
    )

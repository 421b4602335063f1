"""The group `emulator`. An emulated device must come before `import torch`, so it has a process."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from wavecheck import device, emulated, triton_faults
from wavecheck.bench.row import Row
from wavecheck.errors import Unavailable


def _measure(module: Path) -> list[Row | str]:
    emulated.start(device.Device("emu", "gfx942", 0, 64, module.parents[1]))
    import torch

    from wavecheck.bench.emulator import rows, workloads
    from wavecheck.bench.emulator.device import Device

    torch.set_num_threads(1)  # OpenMP's idle threads spin, which would count as processor time.
    gpu = Device(module)
    hip = workloads.in_hip(gpu)
    found: list[Row | str] = [*rows.of_checkers(gpu, hip + workloads.extremes(gpu))]
    try:
        triton_faults.provide_triton()
        from wavecheck.bench.emulator.triton_kernels import CALLS

        found += rows.of_checkers(gpu, workloads.operators("Triton", CALLS))
    except Unavailable as reason:
        found.append(f"Triton's kernels: {reason}")
    return [*found, *rows.of_peers(gpu, hip), *rows.of_threads(gpu), *rows.of_memory(gpu)]


def measure(module: Path) -> Iterator[Row | str]:
    if not module.exists():
        yield "this build has no emulator"
        return
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(_measure, module).result()

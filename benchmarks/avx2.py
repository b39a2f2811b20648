"""Without AVX-512

Some workloads again, with glmkit compiled for Haswell, and the peers' OpenBLAS and NumPy held to
AVX2 as well.
"""

import os
import platform
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.tables import FAILED, Options

WORKLOADS = "1M × 50$|standard errors|100k × 500|Softmax|Poisson|Claim|Logistic lasso path, 1k"
FEATURES = "avx avx2 bmi bmi2 cmov cx16 f16c fma lzcnt movbe popcnt sse4.2 xsave 64bit"
HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": ",".join(f"+{name}" for name in FEATURES.split()),
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def report(options: Options) -> Iterator[str]:
    if platform.machine() != "x86_64":
        yield "Not run, since this is not an x86 machine."
        return
    command = [sys.executable, "-m", "benchmarks", "workloads", "--seed", str(options.seed)]
    command += ["--only", options.only or WORKLOADS]
    with subprocess.Popen(command, env=os.environ | HASWELL, stdout=subprocess.PIPE) as child:
        assert child.stdout
        yield from (line.decode().rstrip() for line in child.stdout if line.startswith(b"|"))
    if child.returncode:
        yield f"\nThe run {FAILED}."

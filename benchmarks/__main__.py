"""`python -m benchmarks [speed] [scaling] [bbob]`: measure, and rewrite the tables of docs/performance.md."""

import importlib
import os
import sys

PARTS = ("speed", "scaling", "bbob")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"choose among {PARTS}, not {sorted(unknown)}")
    # One thread each. The libraries read these when they load.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    for part in sys.argv[1:] or PARTS:
        importlib.import_module(f"benchmarks.{part}").main()

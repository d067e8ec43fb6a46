"""What every compiled kernel shares: one way to compile, threads, hashing, vector lanes and a sparse matrix."""

from sortwell.native.compiling import kernel
from sortwell.native.matrix import Array, Matrix
from sortwell.native.threads import in_parallel, thread_count

__all__ = ["Array", "Matrix", "in_parallel", "kernel", "thread_count"]

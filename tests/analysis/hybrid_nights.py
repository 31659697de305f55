"""The nights of a program with four threads and a GPU stream in each process.

`hybrid-study` holds the nights 1 to 3 as release 2 stored and judged them, under the mean over all locations.
"""

from pathlib import Path

import numpy as np

from sample_profiles.cube_writer import CubeMetric, Node, system_xml, write_cubex

NODES = [Node("main"), Node("work", 0), Node("MPI_Allreduce", 0), Node("kernel", 0)]


def write_night(night, mpi=1.0, kernel=1.0):
    """All threads work, only the first calls MPI, and only the stream runs the kernel. The arguments slow them down."""
    random = np.random.default_rng(night)
    for p in (2, 4, 8, 16, 32):
        one = [[1, 0, 0, 0, 0], [10, 10, 10, 10, 0], [mpi * (4 + p / 2), 0, 0, 0, 0], [0, 0, 0, 0, kernel * 6]]
        times = np.tile(one, p) * random.normal(1, 0.003, (len(NODES), 1))
        system = system_xml([["thread"] * 4 + ["gpu"]] * p)
        write_cubex(Path(f"night{night}/a.p{p}/profile.cubex"), NODES, [CubeMetric("time", times)], system)
    return f"night{night}"

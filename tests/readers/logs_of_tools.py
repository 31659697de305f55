"""Small logs in the layouts that the tools print, with made-up numbers, and the times that each holds."""

PETSC = """\
  0 KSP Residual norm 1.000000000000e+00
------------------------------ PETSc Performance Summary: ------------------------------

./heat on a arch-opt named node7 with 64 processes, by someone Mon Jan  5 10:00:00 2026
Using Petsc Release Version 3.20.1, Oct 31, 2023

                         Max       Max/Min     Avg       Total
Time (sec):           1.200e+01     1.000   1.200e+01
Flops:                2.000e+10     1.300   2.000e+10  1.500e+13

Summary of Stages:   ----- Time ------  ----- Flop ------
                        Avg     %Total     Avg     %Total
 0:      Main Stage: 2.0000e+00  16.7%  0.0000e+00   0.0%
 1: Solve on 640 cells: 1.0000e+01  83.3%  7.8483e+12 100.0%

Event                Count      Time (sec)     Flop
                   Max Ratio  Max     Ratio   Max  Ratio  Mess   AvgLen  Reduct

--- Event Stage 0: Main Stage

BuildTwoSided         41 1.0 1.5000e+0045.7 0.00e+00 0.0 1.3e+06 8.0e+00 0.0e+00  6  0 15
MatMult                2 1.0 2.5000e-01 1.1 4.33e+08 1.3 2.2e+05 2.3e+04 0.0e+00  1  2  3

--- Event Stage 1: Solve on 640 cells

MatMult             230012.5 6.0000e+00 1.1 4.33e+08 1.3 2.2e+05 2.3e+04 0.0e+00  1  2  3
MGSmooth Level 0      12 1.0 3.0000e+00 1.0 4.67e+08 1.3 2.2e+05 2.3e+04 7.4e+01  6  2  3
VecSet                25 1.0   n/a   n/a 0.00e+00 0.0 0.0e+00 0.0e+00 0.0e+00  0  0  0
KSPSolve               1 1.0 9.5000e+00 1.0 4.67e+08 1.3 2.2e+05 2.3e+04 7.4e+01  6  2  3
----------------------------------------------------------------------------------------

Object Type          Creations   Destructions. Reports information only for process 0.

--- Event Stage 0: Main Stage

              Vector    10             16
Average time to get PetscTime(): 3e-08
"""

LAMMPS_RUN = """\
Loop time of 10 on 64 procs for 100 steps with 32000 atoms

MPI task timing breakdown:
Section |  min time  |  avg time  |  max time  |%varavg| %total
---------------------------------------------------------------
Pair    | 6          | 7          | 9          |   9.6 | 70.00
Comm    | 0.5        | 2.5        | 3.5        |  83.5 | 25.00
Other   |            | 0.5        |            |       |  5.00

"""
LAMMPS = f"LAMMPS (2 Aug 2023)\n  using 1 OpenMP thread(s) per MPI task\n{LAMMPS_RUN}Total wall time: 0:00:11\n"

CP2K = """\
 CP2K| version string:                                          CP2K version 7.1
 GLOBAL| Total number of message passing processes                            64
 GLOBAL| Number of threads for this process                                    2
 step                                 3  1.0    9.000    9.000    9.000    9.000
 -------------------------------------------------------------------------------
 SUBROUTINE                       CALLS  ASD         SELF TIME        TOTAL TIME
                                MAXIMUM       AVERAGE  MAXIMUM  AVERAGE  MAXIMUM
 CP2K                                 1  1.0    0.500    0.600   26.000   26.100
 qs_forces                           11  3.9    0.250    0.300   22.350   22.352
 -------------------------------------------------------------------------------
"""

GROMACS = """\
Using 64 MPI processes
Using 1 OpenMP thread per MPI process

     R E A L   C Y C L E   A N D   T I M E   A C C O U N T I N G

 Computing:          Num   Num      Call    Wall time         Giga-Cycles
                     Ranks Threads  Count      (s)         total sum    %
-----------------------------------------------------------------------------
 Force                 48    1      10001      18.000       2400.000  67.5
 PME mesh *            16    1      10001      15.000        670.000  18.7
 PME wait for PP *                              5.000        220.000   6.3
 Rest                                           2.000        270.000   7.5
-----------------------------------------------------------------------------
 Total                                         20.000       3560.000 100.0
-----------------------------------------------------------------------------
 Breakdown of PME mesh computation
-----------------------------------------------------------------------------
 PME 3D-FFT            16    1      20002      12.000        530.000  15.0
-----------------------------------------------------------------------------

               Core t (s)   Wall t (s)        (%)
       Time:     1280.000       20.000     6400.0
"""

AMREX_TABLES = """\
------------------------------------------------------------------
Name                 NCalls  Excl. Min  Excl. Avg  Excl. Max   Max %
------------------------------------------------------------------
Amr::advance()           10          5          6          7  87.50%
FabArray::Fill (2)      400      0.001    1.5e+00          2  25.00%
------------------------------------------------------------------

------------------------------------------------------------------
Name                 NCalls  Incl. Min  Incl. Avg  Incl. Max   Max %
------------------------------------------------------------------
Amr::advance()           10          7        7.5          8 100.00%
------------------------------------------------------------------
"""
AMREX = f"""\
MPI initialized with 64 MPI processes
AMReX (24.10) initialized

TinyProfiler total time across processes [min...avg...max]: 7.9 ... 8 ... 8.1

{AMREX_TABLES}
BEGIN REGION solve
{AMREX_TABLES.replace(" 6 ", " 1 ")}END REGION solve
"""

GPTL = """\
Stats for thread 0:
               Called  Recurse Wallclock max       min       self_OH  parent_OH
  total               1    -      10.000    10.000    10.000     0.000     0.000
    dynamics         20    -       8.000     0.500     0.300     0.000     0.000
*     halo      1.0e+06    -    3.00e+00  6.55e-04  1.00e-06     0.000     0.000
*   halo        1.0e+06    -    3.00e+00  6.55e-04  1.00e-06     0.000     0.000

Stats for thread 1:
               Called  Recurse Wallclock max       min       self_OH  parent_OH
  dynamics           20    -       7.000     0.500     0.300     0.000     0.000

"""

GPTL_SUMMARY = """\
Total ranks in communicator=64

name       ncalls nranks mean_time   std_dev   wallmax (rank  )   wallmin (rank  )
total          64     64    10.000     0.100    10.200 (     3)     9.900 (     1)
dynamics     1280     64     8.000     0.500     9.000 (     3)     7.000 (     0)
"""

PSTATS = """\
         12 function calls (10 primitive calls) in 2.500 seconds

   Ordered by: cumulative time

   ncalls  tottime  percall  cumtime  percall filename:lineno(function)
      3/1    2.000    0.667    2.400    2.400 app.py:4(solve)
"""

REFRAME_3 = "2020-10-22T12:26:52|reframe 3.3|Heat on pond:cpu using gnu|jobid=8|num_tasks=64|time=2.5|ref=0 (l=None, u=None)|s\n"  # noqa: E501

# file: (its text, its times)
LOGS = {
    "petsc.log": (
        PETSC,
        {
            "Total": 12,
            "Main Stage": 2,
            "Main Stage: BuildTwoSided": 1.5,
            "Main Stage: MatMult": 0.25,
            "Solve on # cells": 10,
            "Solve on # cells: MatMult": 6,
            "Solve on # cells: MGSmooth Level 0": 3,
            "Solve on # cells: KSPSolve": 9.5,
        },
    ),
    "lammps.log": (LAMMPS, {"Loop time": 10, "Pair": 7, "Comm": 2.5, "Other": 0.5}),
    "cp2k.out": (CP2K, {"Total": 26, "CP2K": 0.5, "qs_forces": 0.25}),
    "md.log": (GROMACS, {"Total": 20, "Force": 18, "PME mesh": 15, "PME wait for PP": 5, "Rest": 2, "PME 3D-FFT": 12}),
    "amrex.out": (AMREX, {"Total": 8, "Amr::advance()": 6, "FabArray::Fill (2)": 1.5}),
    "gptl.txt": (GPTL, {"total": 10, "dynamics": 8, "halo": 3}),
    "timing.summary": (GPTL_SUMMARY, {"total": 10, "dynamics": 8}),
    "pstats.txt": (PSTATS, {"Total": 2.5, "app.py:4(solve)": 2}),
}

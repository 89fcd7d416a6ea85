/* Triton, which compiles and launches GPU kernels. */
{ROW_PACKAGE, .package = {"triton", "runtime/jit.py"}},
{ROW_PHASE, IN_PYTHON, "triton/compiler/*", "*", PHASE_COMPILE},
{ROW_GPU_WRAPPER, IN_PYTHON, "triton/*"},

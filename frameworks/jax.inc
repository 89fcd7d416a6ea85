/* JAX, and so Flax and Optax. A compiled step has no Python frames, only those of the call. */
{ROW_STEP_MARK, IN_PYTHON, "jax/*", .marks = STEP_CALL},
{ROW_STEP_MARK, IN_NATIVE, "libjax_common.so|_jax.so|xla_extension.so", .marks = STEP_CALL},
{ROW_STEP_LIBRARY, IN_NATIVE, "libjax_common.so|xla_extension.so",
 .step_library.trains_unseen = true},

/* safetensors, a file format for weights. */
{ROW_PACKAGE, .package = {"safetensors", "flax.py"}},
{ROW_PHASE, IN_PYTHON, "safetensors/*", "*save*|get_*state_dict", PHASE_CHECKPOINT},

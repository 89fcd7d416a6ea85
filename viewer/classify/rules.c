#include "viewer/classify/rules.h"

#include "common/alloc.h"
#include "common/python_path.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers" /* rows leave off what they lack */

// clang-format off
const struct rule rules[] = {
    /* PyTorch */
    {IN_PYTHON, "torch/utils/data/_utils/*",
     "_worker_loop|_pin_memory_loop", PHASE_DATA, MARK_LOADER},
    {IN_PYTHON, "torch/utils/data/_utils/fetch.py", "*", PHASE_DATA, MARK_LOADING},
    {IN_PYTHON, "torch/utils/data/*|torchdata/*", "*", PHASE_DATA},
    {IN_PYTHON, "torch/autograd/__init__.py", "backward|grad", PHASE_BACKWARD},
    {IN_PYTHON, "torch/_tensor.py", "*backward", PHASE_BACKWARD},
    {IN_PYTHON, "torch/autograd/function.py", "*apply", PHASE_FORWARD, MARK_NO_MODULE},
    {IN_PYTHON, "torch/nn/modules/module.py", "*_call_impl", PHASE_FORWARD},
    {IN_PYTHON, "torch/nn/modules/module.py", "*zero_grad", PHASE_OPTIMIZER},
    {IN_PYTHON, "torch/nn/functional.py|torch/*/_aot_autograd/runtime_wrappers.py",
     "*", PHASE_FORWARD},
    {IN_PYTHON, PYTHON_GENERATED_MODULE, "*", PHASE_FORWARD},
    {IN_PYTHON, "torch/_dynamo/eval_frame.py", "*compile_wrapper", PHASE_FORWARD, MARK_GUESS},
    {IN_PYTHON, "torch/optim/*|torch/nn/utils/clip_grad.py|torch/amp/grad_scaler.py",
     "*", PHASE_OPTIMIZER},
    {IN_PYTHON, "torch/distributed/distributed_c10d.py|torch/distributed/_functional_collectives.py",
     "*", PHASE_COMMUNICATION},
    {IN_PYTHON, "torch/cuda/*|torch/accelerator/*", "*synchronize", PHASE_OTHER, MARK_GPU_WAIT},
    {IN_PYTHON, "torch/serialization.py", "save", PHASE_CHECKPOINT},
    {IN_PYTHON, "torch/distributed/checkpoint/*|safetensors/*",
     "*save*|get_*state_dict", PHASE_CHECKPOINT},
    {IN_PYTHON, "torch/_dynamo/convert_frame.py|torch/_inductor/compile_fx.py|triton/compiler/*",
     "*", PHASE_COMPILE},
    {IN_NATIVE, "libtorch*", "_ZN2at4_ops*4callE*", PHASE_OTHER, MARK_OPERATOR, "aten::"},
    {IN_NATIVE, "libtorch*",
     "_ZN5torch8autograd9generated*Backward*5applyE*", PHASE_BACKWARD, MARK_OPERATOR, ""},
    {IN_NATIVE, "libtorch*",
     "_ZN5torch8autograd*AccumulateGrad5applyE*",
     PHASE_BACKWARD, MARK_OPERATOR, "torch::autograd::"},
    {IN_NATIVE, "libtorch*", "_ZN5torch8autograd*Engine*thread_init*", PHASE_OTHER, MARK_AUTOGRAD},
    {IN_NATIVE, "libtorch*",
     "_ZN5torch8autograd6Engine17evaluate_function*|_ZN5torch8autograd9GraphTask*", PHASE_BACKWARD},
    {IN_NATIVE, "libtorch*",
     "_ZN4c10d*Work*|_ZN4c10d*ProcessGroup*|_ZN4c10d7Reducer17finalize_backward*|"
     "_ZN4c10d*broadcast_coalesced*", PHASE_COMMUNICATION},

    /* Lightning */
    {IN_PYTHON, "*lightning*/loops/evaluation_loop.py|*lightning*/loops/prediction_loop.py",
     "*run", PHASE_VALIDATION},
    {IN_PYTHON, "*lightning*/loops/fetchers.py", "*", PHASE_DATA},
    {IN_PYTHON, "*lightning*/strategies/*", "*batch_to_device", PHASE_DATA},
    {IN_PYTHON, "*lightning*/strategies/*", "*training_step", PHASE_FORWARD},
    {IN_PYTHON, "*lightning*/trainer/trainer.py", "*save_checkpoint", PHASE_CHECKPOINT},
    {IN_PYTHON, "*lightning*/callbacks/model_checkpoint.py",
     "*_save_*|*_remove_checkpoint", PHASE_CHECKPOINT},
    {IN_PYTHON, "*lightning*/logger_connector/*|*lightning*/loggers/*|*lightning*/callbacks/progress/*",
     "*", PHASE_LOGGING},
    {IN_PYTHON, "*lightning*/core/module.py", "*log|*log_dict", PHASE_LOGGING},

    /* Hugging Face */
    {IN_PYTHON, "transformers/trainer*.py",
     "*.evaluate|*.predict|*.evaluation_loop", PHASE_VALIDATION},
    {IN_PYTHON, "transformers/*|accelerate/*",
     "*._save_checkpoint|*.save_model|*.save_pretrained|*.save_state", PHASE_CHECKPOINT},
    {IN_PYTHON, "transformers/trainer*.py", "*.get_batch_samples|*._prepare_inputs", PHASE_DATA},
    {IN_PYTHON, "transformers/trainer*.py", "*.compute_loss", PHASE_FORWARD},
    {IN_PYTHON, "transformers/trainer*.py", "*._maybe_log_save_evaluate|*.log", PHASE_LOGGING},
    {IN_PYTHON, "accelerate/data_loader.py|datasets/iterable_dataset.py", "*", PHASE_DATA},
    {IN_PYTHON, "accelerate/optimizer.py|accelerate/scheduler.py", "*", PHASE_OPTIMIZER},
    {IN_PYTHON, "accelerate/accelerator.py", "*.clip_grad_*", PHASE_OPTIMIZER},

    /* Paddle */
    {IN_PYTHON, "paddle/io/dataloader/*", "_worker_loop|*._thread_loop", PHASE_DATA, MARK_LOADER},
    {IN_PYTHON, "paddle/io/dataloader/fetcher.py", "*", PHASE_DATA, MARK_LOADING},
    {IN_PYTHON, "paddle/io/*", "*", PHASE_DATA},
    {IN_PYTHON, "paddle/*/tensor_patch_methods.py|paddle/autograd/backward_mode.py",
     "*backward", PHASE_BACKWARD},
    {IN_PYTHON, "paddle/nn/layer/layers.py", "*__call__", PHASE_FORWARD},
    {IN_PYTHON, "paddle/nn/functional/*", "*", PHASE_FORWARD},
    {IN_PYTHON, "paddle/optimizer/*|paddle/nn/clip.py|paddle/amp/grad_scaler.py",
     "*", PHASE_OPTIMIZER},
    {IN_PYTHON, "paddle/distributed/communication/*", "*", PHASE_COMMUNICATION},
    {IN_PYTHON, "paddle/framework/io.py", "save", PHASE_CHECKPOINT},
    {IN_PYTHON, "paddle/hapi/model.py", "*.evaluate|*.eval_batch", PHASE_VALIDATION},
    {IN_PYTHON, "paddle/hapi/callbacks.py", "ProgBarLogger.*|VisualDL.*", PHASE_LOGGING},
    {IN_NATIVE, "libpaddle*", "_Z*_ad_func*", PHASE_OTHER, MARK_OPERATOR, ""},
    {IN_NATIVE, "libpaddle*", "_ZN*GradNodeclE*", PHASE_BACKWARD, MARK_OPERATOR, ""},
    {IN_NATIVE, "libpaddle*|libphi*",
     "_ZN6paddle11distributed*ProcessGroup*|"
     "_ZN6paddle11distributed12EagerReducer16FinalizeBackward*", PHASE_COMMUNICATION},

    /* Loggers, collectives and the CUDA driver */
    {IN_PYTHON, "wandb/agents/*|wandb/wandb_agent.py|mlflow/*autolog*",
     "*", PHASE_OTHER}, /* these run the whole of training */
    {IN_PYTHON, "tensorboard*/*|torch/utils/tensorboard/*|wandb/*|"
     "mlflow/*|visualdl/*|logging/*", "*", PHASE_LOGGING},
    {IN_PYTHON, "tqdm/*", "*update|*refresh|*set_postfix|*set_description|*write", PHASE_LOGGING},
    {IN_NATIVE, "libnccl*|libmpi*", "nccl[A-Z]*|MPI_*|PMPI_*", PHASE_COMMUNICATION},
    {IN_NATIVE, "libcuda.so*",
     "cu*Synchronize*|cuMemcpyDtoH*", PHASE_OTHER, MARK_DRIVER | MARK_GPU_WAIT},
    {IN_NATIVE, "libcuda.so*", "cuLaunch*|cuGraphLaunch*", PHASE_OTHER, MARK_DRIVER | MARK_LAUNCH},
    {IN_NATIVE, "libcuda.so*",
     "cuMemcpyHtoD*", PHASE_DATA, MARK_DRIVER | MARK_GUESS | MARK_FALLBACK},
    {IN_NATIVE, "libcuda.so*", "cu[A-Z]*", PHASE_OTHER, MARK_DRIVER},

    /* Hand-made prefetching */
    {IN_PYTHON, "queue.py|multiprocessing/queues.py",
     "get|*.get", PHASE_DATA, MARK_QUEUE_WAIT | MARK_GUESS | MARK_FALLBACK},

    /* What people call their own functions */
    {IN_PYTHON, "*", "*.forward", PHASE_FORWARD, MARK_MODULE | MARK_GUESS},
    {IN_OWN_PYTHON, "*", "*.training_step|*.validation_step", PHASE_OTHER, MARK_MODULE},
    {IN_OWN_PYTHON, "*", "backward|*.backward", PHASE_BACKWARD, MARK_GUESS},
    {IN_OWN_PYTHON, "*", "*train_and_*|*fit_and_*|*train_eval|*train_validate", PHASE_OTHER},
    {IN_OWN_PYTHON, "*",
     "*evaluate|*validate|*validation|*_eval|eval_*|*.eval_*|evaluate_*|validate_*|val_*|"
     "estimate_loss", PHASE_VALIDATION, MARK_GUESS | MARK_FALLBACK},
    {IN_OWN_PYTHON, "*",
     "*save_checkpoint*|*save_ckpt*|*save_model|*save_snapshot", PHASE_CHECKPOINT, MARK_GUESS},
    {IN_OWN_PYTHON, "*",
     "*get_batch|*next_batch|*load_batch|*read_batch|*fetch_batch|*collate*|*.__getitem__",
     PHASE_DATA, MARK_GUESS | MARK_FALLBACK},
};

const size_t rule_count = COUNT_OF(rules);

const char overload_endings[] =
    "out|grad_input|output|output_mask|int|intlist|dim|dims|dim_max|dim_min|vec|dtype|dtype_layout|"
    "device|other|generator|tensor_lr|correction|memory_format|using_ints|stable|values|float|p|"
    "from|to|src|value|self|sizes|sections|start|start_step|low|scalar|source|padding_idx|padding|"
    "input|data|reduce|two|mode|decimals|center|periodic|no_stats|array|unary|x_scalar|n_scalar";

/* Operators whose own names end so. */
const char overload_lookalikes[] =
    "*_backward_data|*_backward_input|set_data|*_xla_data|*_except_dim|*_batch_dim|dense_dim|"
    "sparse_dim|take_along_dim|unique_dim|*affine_grid_generator|*_with_dims|*_with_sizes|"
    "*broadcast_to|is_set_to|_copy_from|index_reduce|scatter_reduce|segment_reduce|"
    "*_backward_reduce|*_get_values|_resize_output|*assert_scalar|get_device|_convolution_mode|"
    "*_polynomial_p|_test_*";
// clang-format on

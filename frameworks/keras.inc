/* Keras and TensorFlow. */
{ROW_STEP_MARK, IN_PYTHON, "keras/*/train*.py|tf_keras/*/training.py", "fit|*.fit", .marks = STEP_LOOP},
{ROW_STEP_MARK, IN_PYTHON, "keras/*/train*.py|tf_keras/*/training.py", "*evaluate|*predict*",
 .marks = STEP_NONE},
{ROW_STEP_MARK, IN_PYTHON, "tensorflow/python/eager/polymorphic_function/*", .marks = STEP_CALL},
{ROW_STEP_LIBRARY, IN_NATIVE, "libtensorflow_framework.so*", .step_library.trains_unseen = true},
{ROW_STEP_COUNTER, IN_PYTHON, "keras/src/backend/*/trainer.py|*keras/*engine/training.py", "fit",
 .step_counter = {"begin_step|step", .starts_again = true}},

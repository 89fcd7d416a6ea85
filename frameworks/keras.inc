/* Keras and TensorFlow. */
{ROW_STEP_MARK, IN_PYTHON, "keras/*/train*.py|tf_keras/*/training.py", "fit|*.fit", .marks = STEP_LOOP},
{ROW_STEP_MARK, IN_PYTHON, "keras/*/train*.py|tf_keras/*/training.py", "*evaluate|*predict*",
 .marks = STEP_NONE},
{ROW_STEP_MARK, IN_PYTHON, "tensorflow/python/eager/polymorphic_function/*", .marks = STEP_CALL},

/* The filelock package, which guards the caches of Hugging Face and PyTorch. It polls. */
{ROW_WAIT, IN_PYTHON, "filelock/*", "*acquire", .wait = CODE_WAIT_FILE_LOCK},

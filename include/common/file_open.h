/* Opens a file only if it is a regular one, so that a FIFO cannot block us and a device never sees
 * an open. The caller closes the result. It is -1 on failure, with errno set: to EINVAL for another
 * kind of file. */
#pragma once

int file_open_regular(int directory, const char *path, int flags);
/* For a descriptor that was opened with O_PATH. */
int file_open_handle(int handle, int flags);

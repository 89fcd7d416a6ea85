/* Who reads the files that we write: our own user, or under sudo the one who invoked us. */
#pragma once

#include <stdbool.h>

/* Lets that user, and nobody else, read a file that stays ours. Returns false where the file
 * system cannot express that. Giving the file away instead would let them write to it. */
bool reader_access_grant(int fd);

/* For a file that is theirs to keep: makes them its owner, or failing that lets them read it. */
void reader_access_give(int fd);

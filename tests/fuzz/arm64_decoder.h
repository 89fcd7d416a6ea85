/* arm64's decoder of instructions, on whichever machine this runs. */
#pragma once

#include "common/cursor.h"

/* Decodes each word, and checks what it is said to do. */
void arm64_check_decoding(struct span code);

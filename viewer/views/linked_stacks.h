/* The heaviest stacks behind a line's link, such as those of a finding or of a phase. */
#pragma once

#include "viewer/verdict/training.h"
#include "viewer/views/lines.h"

void linked_stacks_write(struct lines *lines, const struct training *training,
                         struct line_link link);

/* --list and --clean. */
#pragma once

#include "common/buffer.h"
#include "common/ring_folder.h"

#include <stdio.h>

void rings_list(bool as_json, FILE *out);
/* A line of the list's table: the ring's, or for NULL the titles. */
void ring_list_add_line(const struct ring_list *list, const struct ring_entry *ring,
                        struct buffer *out);

/* Removes every ended ring that it can, and fails if there was one that it could not. */
int rings_clean(struct error *error);

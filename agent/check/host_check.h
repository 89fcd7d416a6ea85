/* The parts of --check that need no experiment: the facts, and how to grant what is lacking. */
#pragma once

#include "agent/host/host.h"

void host_check_print(const struct host *host);
/* Prints nothing if we have the capabilities that the BPF source needs. */
void host_check_print_grants(const struct host *host);

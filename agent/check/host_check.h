/* The parts of --check that need no experiment: the host's settings, and how to grant what it
 * lacks. */
#pragma once

#include "agent/host/host.h"

void host_check_print_machine(const struct host *host);
void host_check_print_process(const struct host *host);
/* Prints nothing if we have the capabilities that the BPF source needs. */
void host_check_print_grants(const struct host *host);

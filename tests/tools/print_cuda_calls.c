/* Prints the table of probed driver calls, a JSON object to a line, for checking against cuda.h. */
#include "agent/probe/cuda_calls.h"

#include <stdio.h>
#include <stdlib.h>

static void print_operand(const char *role, struct probe_operand operand)
{
    if (operand.size)
        printf(", \"%s\": [%u, %u]", role, operand.offset, operand.size);
}

int main(void)
{
    static struct probed_function functions[PROBE_FUNCTIONS];
    size_t count = cuda_calls_list(functions);
    for (const struct probed_function *function = functions; function < functions + count;
         function++) {
        const struct probe_plan *plan = &function->plan;
        printf("{\"symbol\": \"%s\", \"unit\": %u, \"stride\": %u, \"struct_size\": %u, "
               "\"direction\": %u, \"naming\": %u",
               function->symbol, plan->unit, plan->stride, plan->struct_size, plan->direction,
               plan->naming);
        print_operand("factor_0", plan->factors[0]);
        print_operand("factor_1", plan->factors[1]);
        print_operand("factor_2", plan->factors[2]);
        print_operand("stream", plan->stream);
        print_operand("kernel", plan->kernel);
        print_operand("geometry", plan->geometry);
        print_operand("from", plan->from);
        print_operand("to", plan->to);
        puts("}");
        free(function->symbol);
    }
    return 0;
}

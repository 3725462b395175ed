#include "sass/run/timing_dependence.h"

#include "sass/run/slice.h"

typedef struct {
    const Flow *flow;
    const bool *is_test;
    RegisterSet *outcomes; /* by instruction: the registers that may hold a test's outcome as it starts */
    GArray *to_visit;      /* uint32_t */
    bool *depends_on_timing, *is_decided_by_test;
} Search;

static void
mark_branch(Search *search, uint32_t branch)
{
    g_autoptr(SkippedCode) skipped =
        search->is_decided_by_test[branch] ? NULL : skipped_code_new(search->flow, branch);

    search->is_decided_by_test[branch] = true;
    for (guint i = 0; skipped && i < skipped->instructions->len; i++)
        search->depends_on_timing[g_array_index(skipped->instructions, uint32_t, i)] = true;
}

static void
visit(Search *search, uint32_t index)
{
    const Flow *flow = search->flow;
    const Instruction *instruction = &flow->listing->instructions[index];
    RegisterSet outcomes = search->outcomes[index], for_request = read_for_request(instruction);
    RegisterList read_list, written_list;

    instruction_registers(instruction, &read_list, &written_list);

    RegisterSet read = set_of(&read_list), written = set_of(&written_list);
    bool depends = sets_meet(&outcomes, &read);

    search->depends_on_timing[index] |= sets_meet(&outcomes, &for_request);
    if (depends && opcode_is_control(instruction->opcode))
        mark_branch(search, index);
    if (depends || search->is_test[index])
        set_join(&outcomes, &written);
    else if (instruction_always_runs(instruction))
        set_remove(&outcomes, &written);
    for (uint32_t edge = flow->first_successor[index]; edge < flow->first_successor[index + 1]; edge++)
        if (flow->successors[edge] != flow->n &&
            set_join(&search->outcomes[flow->successors[edge]], &outcomes))
            g_array_append_val(search->to_visit, flow->successors[edge]);
}

bool *
find_timing_dependence(const Flow *flow, const bool *is_test)
{
    g_autofree RegisterSet *outcomes = g_new0(RegisterSet, flow->n);
    g_autofree bool *is_decided_by_test = g_new0(bool, flow->n);
    g_autoptr(GArray) to_visit = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Search search = { flow, is_test, outcomes, to_visit, g_new0(bool, flow->n), is_decided_by_test };

    for (uint32_t i = 0; i < flow->n; i++)
        if (is_test[i])
            g_array_append_val(to_visit, i);
    for (guint i = 0; i < to_visit->len; i++)
        visit(&search, g_array_index(to_visit, uint32_t, i));
    return search.depends_on_timing;
}

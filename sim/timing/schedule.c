#include "timing/schedule.h"

#include "base/error.h"
#include "model/instruction_timing.h"
#include "model/latency.h"

#include <string.h>

enum {
    MAX_EXTRA_TRIPS = 8,       /* around a loop, in search of a use; more than any pipeline has stages */
    MAX_EXTRA_STEPS = 1 << 24, /* in all such searches */
    NO_LOAD = -1,
};

#define NO_BRANCH SIZE_MAX

/* A load that has been issued and not yet waited for. */
typedef struct {
    int load; /* its index in the result, or NO_LOAD for a repeat that only fills the pipeline */
    bool in_flight;
    uint64_t ready_at, step, work_before;
    uint64_t group; /* of a copy */
} PendingLoad;

typedef struct {
    uint64_t now, work, step;
    uint64_t shared_ready_at; /* of the latest shared load */
    uint64_t n_groups;
    PendingLoad by_register[N_REGISTER_IDS];
    GArray *copies; /* PendingLoad, oldest first */
} Warp;

typedef struct {
    const Listing *listing;
    GArray *loads;
    int *load_of; /* by instruction */
    uint64_t extra_steps;
} Walk;

static void
wait_for(Walk *walk, Warp *warp, PendingLoad *pending, const Instruction *user)
{
    if (!pending->in_flight)
        return;
    ScheduledLoad *load =
        pending->load != NO_LOAD ? &g_array_index(walk->loads, ScheduledLoad, pending->load) : NULL;

    if (load != NULL && load->first_use == NULL) {
        load->first_use = user;
        load->n_between = warp->step - pending->step - 1;
        load->work_cycles = warp->work - pending->work_before;
        load->exposed_cycles = MAX(pending->ready_at, warp->now) - warp->now;
    }
    warp->now = MAX(warp->now, pending->ready_at);
    pending->in_flight = false;
}

/* DEPBAR.LE SB0, N is cp.async.wait_group N. */
static void
wait_for_copies(Walk *walk, Warp *warp, const Instruction *instruction)
{
    guint n_done = 0;

    if (!instruction_does(instruction, ACTION_AWAIT_COPIES) || !instruction_has_modifier(instruction, "LE") ||
        instruction->n_operands < 2 || !g_str_equal(instruction->operands[0].text, "SB0"))
        return;
    for (; n_done < warp->copies->len; n_done++) {
        PendingLoad *copy = &g_array_index(warp->copies, PendingLoad, n_done);

        if (copy->group + instruction->operands[1].value >= warp->n_groups)
            break;
        wait_for(walk, warp, copy, instruction);
    }
    g_array_remove_range(warp->copies, 0, n_done);
}

static void
issue_load(const Walk *walk, Warp *warp, int index, bool is_repeat, const RegisterList *written)
{
    const ScheduledLoad *load = &g_array_index(walk->loads, ScheduledLoad, index);
    PendingLoad pending = {
        .load = is_repeat ? NO_LOAD : index,
        .in_flight = true,
        .ready_at = warp->now + load->latency_cycles,
        .step = warp->step,
        .work_before = warp->work,
        .group = warp->n_groups,
    };

    if (load->kind == LOAD_SHARED)
        warp->shared_ready_at = pending.ready_at =
            shared_load_return(pending.ready_at, warp->shared_ready_at, load->wavefronts);
    if (load->kind == LOAD_COPY)
        g_array_append_val(warp->copies, pending);
    for (unsigned i = 0; i < written->n; i++)
        warp->by_register[written->ids[i]] = pending;
}

static void
execute(Walk *walk, Warp *warp, size_t index, bool is_repeat)
{
    const Instruction *instruction = &walk->listing->instructions[index];
    unsigned stall = control_code(instruction->encoding).stall_cycles;
    RegisterList read, written;

    instruction_registers(instruction, &read, &written);
    for (unsigned i = 0; i < read.n; i++)
        wait_for(walk, warp, &warp->by_register[read.ids[i]], instruction);
    /* A write waits for a load to the same register. A predicated write does not: the two may be the arms
     * of one `?:`, and never both run. */
    for (unsigned i = 0; instruction->guard.index == PT && i < written.n; i++)
        wait_for(walk, warp, &warp->by_register[written.ids[i]], instruction);
    wait_for_copies(walk, warp, instruction);
    warp->n_groups += instruction_does(instruction, ACTION_COMMIT_COPIES);
    if (walk->load_of[index] != NO_LOAD)
        issue_load(walk, warp, walk->load_of[index], is_repeat, &written);
    warp->now += stall;
    warp->work += stall;
    warp->step++;
}

static bool
is_unused(const Walk *walk, const PendingLoad *pending)
{
    return pending->in_flight && pending->load != NO_LOAD &&
           g_array_index(walk->loads, ScheduledLoad, pending->load).first_use == NULL;
}

static bool
awaits_a_use(const Walk *walk, const Warp *warp)
{
    for (size_t i = 0; i < N_REGISTER_IDS; i++) {
        if (is_unused(walk, &warp->by_register[i]))
            return true;
    }
    for (guint i = 0; i < warp->copies->len; i++) {
        if (is_unused(walk, &g_array_index(warp->copies, PendingLoad, i)))
            return true;
    }
    return false;
}

/* The index of the instruction that a branch goes to, or NO_BRANCH. */
static size_t
branch_target(const Instruction *instruction)
{
    uint64_t pc = instruction_does(instruction, ACTION_BRANCH) ? instruction_target(instruction) : NO_PC;

    return pc != NO_PC ? pc / INSTRUCTION_BYTES : NO_BRANCH;
}

/* Such a branch ends an `if` that has an `else`. */
static bool
always_jumps_ahead(const Instruction *instruction)
{
    return g_str_equal(instruction->mnemonic, "BRA") && instruction->n_operands == 1 &&
           instruction_always_runs(instruction) && instruction_target(instruction) > instruction->pc;
}

/* Takes the branch at `from` in a copy of the warp, to find the uses that lie that way: those of a prefetch
 * in a loop's next trips, and those that follow an `else`. */
static void
look_beyond_branch(Walk *walk, const Warp *warp, size_t from)
{
    const Instruction *instructions = walk->listing->instructions;
    g_autofree Warp *ahead = g_memdup2(warp, sizeof *warp);
    size_t start = branch_target(&instructions[from]);
    size_t end = start < from ? from + 1 : walk->listing->n_instructions;
    bool goes_on = awaits_a_use(walk, warp);

    ahead->copies = g_array_copy(warp->copies);
    walk->extra_steps += ahead->copies->len;
    for (size_t i = start, trips = 0; i < end && goes_on; walk->extra_steps++) {
        size_t target = branch_target(&instructions[i]);
        bool repeats = i == from && ++trips < MAX_EXTRA_TRIPS;

        execute(walk, ahead, i, true);
        /* The end of a loop around the `else` has a search of its own. */
        if (target != NO_BRANCH)
            goes_on = awaits_a_use(walk, ahead) && (start < from || target > from);
        i = repeats || (always_jumps_ahead(&instructions[i]) && target < end) ? target : i + 1;
    }
    g_array_unref(ahead->copies);
}

static void
walk_listing(Walk *walk)
{
    g_autofree Warp *warp = g_new0(Warp, 1);

    warp->copies = g_array_new(FALSE, FALSE, sizeof(PendingLoad));
    for (size_t i = 0; i < walk->listing->n_instructions; i++) {
        const Instruction *instruction = &walk->listing->instructions[i];

        execute(walk, warp, i, false);
        if ((branch_target(instruction) < i || always_jumps_ahead(instruction)) &&
            walk->extra_steps < MAX_EXTRA_STEPS)
            look_beyond_branch(walk, warp, i);
    }
    g_array_unref(warp->copies);
}

/* A generic load is a shared one if it was seen to land there. */
static bool
describe_load(const Instruction *instruction, const SiteProfile *site, const Arch *arch,
              unsigned global_cycles, ScheduledLoad *load)
{
    bool loads =
        instruction_does(instruction, ACTION_LOAD) || instruction_does(instruction, ACTION_LOAD_MATRIX);
    unsigned spaces = loads ? instruction->opcode->reads : 0;
    Service service;

    *load = (ScheduledLoad){ .instruction = instruction,
                             .latency_is_known = true,
                             .latency_cycles = global_cycles };
    /* ptxas pads cp.async sequences with loads under a false predicate. */
    if (instruction_never_runs(instruction))
        return false;
    if (instruction_does(instruction, ACTION_COPY))
        load->kind = LOAD_COPY;
    if (load->kind == LOAD_COPY || spaces == SPACE_GLOBAL || (spaces == SPACE_GENERIC && site == NULL))
        return true;
    if (!(spaces & SPACE_SHARED))
        return false;
    load->kind = LOAD_SHARED;
    load->latency_is_known = site != NULL && site->total.requests > 0;
    service = (Service){ .cost.wavefronts = 1, .n_phases = 1 };
    if (load->latency_is_known)
        service_of(arch, &site->site->op, &site->worst, &service);
    load->wavefronts = service.cost.wavefronts;
    load->latency_cycles = shared_load_latency(&service);
    return true;
}

static GHashTable *
sites_by_pc(const Profile *profile)
{
    GHashTable *sites = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint k = 0; k < profile->kernels->len; k++) {
        const KernelProfile *kernel = profile->kernels->pdata[k];

        for (guint i = 0; i < kernel->sites->len; i++) {
            SiteProfile *site = kernel->sites->pdata[i];

            g_hash_table_insert(sites, &site->site->pc, site);
        }
    }
    return sites;
}

GArray *
schedule_loads(Source *source, unsigned global_cycles, GError **error)
{
    if (source_compiled_kernel(source) == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT,
                    "%s has no machine code to schedule; give a .cu, .ptx, cubin or executable",
                    source_name(source));
        return NULL;
    }
    g_autoptr(Profile) profile =
        source_profile(source, &(ProfileOptions){ .by_pc = true, .max_distinct = 1 }, error);

    if (profile == NULL)
        return NULL;
    g_autoptr(GHashTable) sites = sites_by_pc(profile);
    const Listing *listing = compiled_kernel_listing(source_compiled_kernel(source));
    g_autofree int *load_of = g_new(int, listing->n_instructions);
    Walk walk = { .listing = listing,
                  .loads = g_array_new(FALSE, FALSE, sizeof(ScheduledLoad)),
                  .load_of = load_of };

    for (size_t i = 0; i < listing->n_instructions; i++) {
        const Instruction *instruction = &listing->instructions[i];
        ScheduledLoad load;

        load_of[i] = NO_LOAD;
        if (!describe_load(instruction, g_hash_table_lookup(sites, &instruction->pc), profile->arch,
                           global_cycles, &load))
            continue;
        load_of[i] = walk.loads->len;
        g_array_append_val(walk.loads, load);
    }
    walk_listing(&walk);
    return walk.loads;
}

#include "analysis/floors.h"

#include "model/plan.h"
#include "trace/wording.h"

#include <math.h>

typedef struct {
    long double work, of_work;
} Share;

static uint64_t
most_per_sm(uint64_t n_blocks, const Gpu *gpu)
{
    return (n_blocks + gpu->n_sms - 1) / gpu->n_sms;
}

/* What holds when nothing is known of how the blocks differ. */
static Share
mean_share(const Launch *launch, const Gpu *gpu)
{
    return (Share){ 1, MIN(dim3_volume(launch->grid), gpu->n_sms) };
}

static int
compare_longest_first(gconstpointer a, gconstpointer b)
{
    uint64_t left = ((const BlockRun *) a)->cycles_each, right = ((const BlockRun *) b)->cycles_each;

    return (left < right) - (left > right);
}

/* The part of the work that some SM must do, however the hardware deals out the blocks: no less than the
 * mean, and of the n longest blocks some SM gets at least n / SMs. */
static Share
busiest_share(const Launch *launch, const Gpu *gpu)
{
    g_autoptr(GArray) runs = g_array_copy(launch->block_runs);
    Share share = { 0 };
    uint64_t n_blocks = 0;

    g_array_sort(runs, compare_longest_first);
    for (guint i = 0; i < runs->len; i++) {
        const BlockRun *run = &g_array_index(runs, BlockRun, i);

        n_blocks += run->n_blocks;
        share.work = fmaxl(share.work, (long double) most_per_sm(n_blocks, gpu) * run->cycles_each);
        share.of_work += (long double) run->n_blocks * run->cycles_each;
    }
    if (share.of_work == 0)
        return (Share){ most_per_sm(dim3_volume(launch->grid), gpu), dim3_volume(launch->grid) };
    share.work = fmaxl(share.work, share.of_work / gpu->n_sms);
    return share;
}

static uint64_t
apply_share(Share share, long double cycles)
{
    return fminl(roundl(cycles * share.work / share.of_work), INT64_MAX);
}

static void
add_instruction_floors(const KernelProfile *kernel, const Gpu *gpu, Floors *floors)
{
    const Launch *launch = kernel->launch;
    uint64_t n_blocks = dim3_volume(launch->grid);
    /* Where blocks differ, only their mean of instructions is known. */
    Share share = launch->block_runs->len > 1 || kernel->block_runs_vary
                      ? mean_share(launch, gpu)
                      : (Share){ most_per_sm(n_blocks, gpu), n_blocks };
    long double issued = 0, busy[N_PIPES] = { 0 };

    for (guint i = 0; i < launch->instructions->len; i++) {
        const InstructionCount *executed = &g_array_index(launch->instructions, InstructionCount, i);
        Pipe pipe;
        double cycles = pipe_cycles(launch->arch, executed->mnemonic, &pipe);

        issued += executed->count;
        busy[pipe] += (long double) executed->count * cycles;
    }
    for (Pipe pipe = 0; pipe < N_PIPES; pipe++)
        floors->busiest_pipe = busy[pipe] > busy[floors->busiest_pipe] ? pipe : floors->busiest_pipe;

    /* Each partition issues one instruction a cycle; before Volta, up to two. */
    unsigned issue_rate = sm_of(launch->arch)->partitions * (launch->arch->sm < 70 ? 2 : 1);

    floors->has_instructions = launch->instructions->len > 0;
    floors->cycles[FLOOR_ISSUE] = apply_share(share, issued / issue_rate);
    floors->cycles[FLOOR_ARITHMETIC] = apply_share(share, busy[floors->busiest_pipe]);
}

/* The conflicts of cp.async.cg never enter the pipe. */
static uint64_t
conflicts_in_pipe(const SiteProfile *site)
{
    return site->site->op.kind == OP_COPY_BYPASS ? 0 : site->total.conflicts;
}

/* A CAS takes each conflict twice, and a conflict may hide in the cycle of an empty phase. */
static long double
cycles_without_conflicts(const KernelProfile *kernel)
{
    long double cycles = 0;

    for (guint i = 0; i < kernel->sites->len; i++) {
        const SiteProfile *site = kernel->sites->pdata[i];
        const Totals *total = &site->total;
        long double lost =
            (long double) conflicts_in_pipe(site) * plan_for(kernel->launch->arch, &site->site->op).passes;

        cycles += fmaxl(total->cycles - lost, fminl(total->cycles, total->requests));
    }
    return cycles;
}

bool
kernel_floors(const KernelProfile *kernel, const Gpu *gpu, Floors *floors)
{
    *floors = (Floors){ 0 };
    if (gpu == NULL || dim3_volume(kernel->launch->grid) == 0)
        return false;
    Share share = (kernel->block_runs_vary ? mean_share : busiest_share)(kernel->launch, gpu);

    share.of_work *= kernel->n_launches;
    floors->cycles[FLOOR_SHARED] = apply_share(share, kernel->total.cycles);
    add_instruction_floors(kernel, gpu, floors);
    floors->largest_without_conflicts = apply_share(share, cycles_without_conflicts(kernel));
    for (Floor floor = FLOOR_ISSUE; floor < N_FLOORS; floor++) {
        floors->largest = floors->cycles[floor] > floors->cycles[floors->largest] ? floor : floors->largest;
        floors->largest_without_conflicts = MAX(floors->largest_without_conflicts, floors->cycles[floor]);
    }
    return true;
}

bool
launch_occupancy(const Launch *launch, Occupancy *occupancy)
{
    if (dim3_volume(launch->block) == 0)
        return false;
    *occupancy =
        occupancy_of(launch->arch, dim3_volume(launch->block), launch->registers, launch->shared_bytes);
    return true;
}

double
cycles_to_microseconds(const Gpu *gpu, uint64_t cycles)
{
    return (double) cycles / gpu->boost_clock_mhz;
}

const char *
floor_name(Floor floor)
{
    static const char *const names[N_FLOORS] = {
        [FLOOR_SHARED] = "shared memory",
        [FLOOR_ISSUE] = "issue",
        [FLOOR_ARITHMETIC] = "arithmetic",
    };

    return names[floor];
}

static bool
leaves_traffic_out(const KernelProfile *kernel)
{
    for (guint i = 0; i < kernel->notes->len; i++) {
        if (note_leaves_gap(((const ProfileNote *) kernel->notes->pdata[i])->kind))
            return true;
    }
    return false;
}

char *
floors_verdict(const KernelProfile *kernel, const Floors *floors, const Gpu *gpu)
{
    uint64_t in_pipe = 0;

    for (guint i = 0; i < kernel->sites->len; i++)
        in_pipe += conflicts_in_pipe(kernel->sites->pdata[i]);
    if (kernel->total.conflicts == 0)
        return NULL;
    if (in_pipe < kernel->total.conflicts && (in_pipe == 0 || floors->largest != FLOOR_SHARED))
        return g_strdup("The conflicts do not raise the largest floor, but those of cp.async.cg cost L2 "
                        "traffic, which has no floor here.");
    if (floors->largest != FLOOR_SHARED && leaves_traffic_out(kernel))
        return g_strdup(
            "The conflicts that were counted do not raise the largest floor, but the shared-memory "
            "floor leaves some traffic out.");
    if (floors->largest != FLOOR_SHARED)
        return g_strdup_printf(
            "By these floors the conflicts cost you nothing: the %s floor is larger even with them.",
            floor_name(floors->largest));
    return g_strdup_printf("Without its conflicts the %s floor would fall from %s to %s.",
                           floors->has_instructions ? "largest" : "shared-memory",
                           microseconds(cycles_to_microseconds(gpu, floors->cycles[FLOOR_SHARED])).text,
                           microseconds(cycles_to_microseconds(gpu, floors->largest_without_conflicts)).text);
}

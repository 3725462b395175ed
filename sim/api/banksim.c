/* banksim.h: the version, errors, GPUs, and the pricing of requests. */
#include "api/banksim_private.h"

#include "base/error.h"
#include "model/sm.h"
#include "model/vector.h"

#include <string.h>

G_STATIC_ASSERT(sizeof(BanksimCost) == 64);
G_STATIC_ASSERT(BANKSIM_LANES == WARP_LANES && BANKSIM_NO_PC == NO_PC && BANKSIM_NO_SOURCE == NO_SOURCE);
G_STATIC_ASSERT((int) BANKSIM_MEASURED == BASIS_MEASURED && (int) BANKSIM_PUBLISHED == BASIS_PUBLISHED &&
                (int) BANKSIM_ASSUMED == BASIS_ASSUMED && (int) BANKSIM_ESTIMATE == BASIS_ESTIMATE &&
                (int) BANKSIM_DATA_DEPENDENT == BASIS_DATA_DEPENDENT);

struct BanksimInstruction {
    const Arch *arch;
    Op op;
    Plan plan;
    GroupPricer *price_group; /* NULL when its requests must be priced one by one */
};

const char *
banksim_version(void)
{
    return BANKSIM_VERSION;
}

static bool
fail_with_code(BanksimErrorCode code, const char *message, BanksimError **error)
{
    if (error != NULL)
        *error = g_memdup2(&(BanksimError){ code, g_strdup(message) }, sizeof **error);
    return false;
}

bool
public_fail(const GError *cause, BanksimError **error)
{
    bool missing = g_error_matches(cause, SIM_ERROR, SIM_ERROR_MISSING);

    g_assert(cause != NULL);
    return fail_with_code(missing ? BANKSIM_TOOL_MISSING : BANKSIM_BAD_INPUT, cause->message, error);
}

/* The host may write numbers with a decimal comma, which gnuplot and nvcc would misread. */
PublicCall
public_call_begin(const BanksimSource *source)
{
    return (PublicCall){ cancel_set_current(source->cancel), uselocale(newlocale(LC_ALL_MASK, "C", NULL)) };
}

bool
public_call_end(PublicCall call, const GError *cause, BanksimError **error)
{
    freelocale(uselocale(call.outer_locale));
    if (is_cancelled(cancel_set_current(call.outer_cancel)))
        return fail_with_code(BANKSIM_CANCELLED, "the call was cancelled", error);
    return cause == NULL || public_fail(cause, error);
}

void
banksim_error_free(BanksimError *error)
{
    if (error != NULL)
        g_free((char *) error->message);
    g_free(error);
}

const char *
banksim_gpu_name(size_t index)
{
    return gpu_at(index) != NULL ? gpu_at(index)->name : NULL;
}

BanksimGpu *
banksim_gpu_new(const char *name, BanksimError **error)
{
    g_autoptr(GError) cause = NULL;
    const Gpu *gpu = gpu_find(name != NULL ? name : "", &cause);

    if (gpu == NULL) {
        public_fail(cause, error);
        return NULL;
    }

    const Sm *sm = sm_of(arch_find(gpu->arch_name, NULL));
    const BanksimGpu public = { .name = gpu->name,
                                .arch = gpu->arch_name,
                                .n_sms = gpu->n_sms,
                                .boost_clock_mhz = gpu->boost_clock_mhz,
                                .memory_bus_bits = gpu->memory_bus_bits,
                                .memory_gb_per_s = gpu->memory_gb_per_s,
                                .shared_bytes_per_sm = sm->shared_kib * 1024,
                                .shared_bytes_per_block = block_shared_limit_bytes(sm),
                                .threads_per_sm = sm->max_threads,
                                .registers_per_sm = SM_REGISTERS };

    return g_memdup2(&public, sizeof public);
}

void
banksim_gpu_free(BanksimGpu *gpu)
{
    g_free(gpu);
}

BanksimInstruction *
banksim_instruction_new(const char *mnemonic, const char *arch, BanksimError **error)
{
    g_autoptr(GError) cause = NULL;
    BanksimInstruction made = { .arch = arch != NULL ? arch_find(arch, &cause) : arch_default() };

    if (made.arch == NULL || !op_parse(mnemonic != NULL ? mnemonic : "", &made.op, &cause) ||
        !arch_check_op(made.arch, &made.op, &cause)) {
        public_fail(cause, error);
        return NULL;
    }
    if (vector_can_price(&made.op) && made.op.width_bytes >= BANK_BYTES) {
        made.plan = plan_for(made.arch, &made.op);
        made.price_group = vector_paths()->price;
    }
    return g_memdup2(&made, sizeof made);
}

void
banksim_instruction_free(BanksimInstruction *instruction)
{
    g_free(instruction);
}

static gboolean
price_request(const BanksimInstruction *instruction, uint32_t active, const uint32_t *shared,
              const uint64_t *global, BanksimCost *priced, GError **error)
{
    const Op *op = &instruction->op;
    Lanes lanes;

    if (shared == NULL)
        return fail_input(error, "%s needs the shared address of each lane", op->mnemonic);
    if (op_is_copy(op) && global == NULL)
        return fail_input(error, "%s needs the global address of each lane too", op->mnemonic);
    lanes.active = op_used_lanes(op, active);
    memcpy(lanes.shared, shared, sizeof lanes.shared);
    if (op_is_copy(op))
        memcpy(lanes.global, global, sizeof lanes.global);
    if (!op_check_lanes(op, &lanes, error))
        return FALSE;

    Cost cost = cost_of(instruction->arch, op, &lanes);
    bool counted = lanes.active != 0 && op_has_wavefronts(op);
    *priced =
        (BanksimCost){ counted, cost.wavefronts, cost.conflicts, cost.cycles, cost.bytes_used, cost.basis };
    return TRUE;
}

bool
banksim_price(const BanksimInstruction *instruction, uint32_t active, const uint32_t *shared,
              const uint64_t *global, BanksimCost *cost, BanksimError **error)
{
    g_autoptr(GError) cause = NULL;

    return price_request(instruction, active, shared, global, cost, &cause) || public_fail(cause, error);
}

/* Prices GROUP_REQUESTS requests at once. False when one has a bad address, or lanes that the vectors cannot
 * leave out. */
static bool
price_group(const BanksimInstruction *instruction, const uint32_t *active, const uint32_t *shared,
            BanksimCost priced[GROUP_REQUESTS])
{
    const Op *op = &instruction->op;
    uint32_t address_bits = 0, all_lanes = op_used_lanes(op, BANKSIM_ALL_LANES);
    bool all_active = true;
    GroupWords group;
    GroupCost cost;

    for (unsigned i = 0; i < GROUP_REQUESTS; i++) {
        uint32_t used = active != NULL ? active[i] & all_lanes : all_lanes;
        const uint32_t *addresses = shared + i * WARP_LANES;

        all_active &= used == all_lanes;
        if (used == 0 || (!all_active && !instruction->plan.merges_lanes))
            return false;
        address_bits |= union_of_addresses(addresses, used);
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            group.words[lane][i] = (uint16_t) (addresses[lane] / BANK_BYTES);
    }
    if (address_bits >= SHARED_LIMIT_BYTES || address_bits % op->width_bytes != 0)
        return false;
    instruction->price_group(&instruction->plan, op, &group, all_active ? NULL : active, &cost);
    for (unsigned i = 0; i < GROUP_REQUESTS; i++)
        priced[i] = (BanksimCost){
            1, cost.wavefronts[i], cost.conflicts[i], cost.cycles[i], cost.bytes_used[i], cost.basis[i]
        };
    return true;
}

static void
add_cost(BanksimCost *sum, const BanksimCost *cost)
{
    sum->requests += cost->requests;
    sum->wavefronts += cost->wavefronts;
    sum->conflicts += cost->conflicts;
    sum->cycles += cost->cycles;
    sum->bytes_used += cost->bytes_used;
    sum->basis = MAX(sum->basis, cost->basis);
}

#define ROW(array, i, width) ((array) != NULL ? (array) + (i) * (width) : NULL)

bool
banksim_price_batch(const BanksimInstruction *instruction, size_t n, const uint32_t *active,
                    const uint32_t *shared, const uint64_t *global, BanksimCost *each, BanksimCost *total,
                    BanksimError **error)
{
    g_autoptr(GError) cause = NULL;
    BanksimCost sum = { 0 }, scratch[GROUP_REQUESTS];

    for (size_t first = 0; first < n; first += GROUP_REQUESTS) {
        size_t end = MIN(first + GROUP_REQUESTS, n);
        BanksimCost *priced = each != NULL ? each + first : scratch;
        bool done = instruction->price_group != NULL && shared != NULL && end - first == GROUP_REQUESTS &&
                    price_group(instruction, ROW(active, first, 1), shared + first * WARP_LANES, priced);

        for (size_t i = first; i < end; i++) {
            if (!done && !price_request(instruction, active != NULL ? active[i] : BANKSIM_ALL_LANES,
                                        ROW(shared, i, WARP_LANES), ROW(global, i, WARP_LANES),
                                        &priced[i - first], &cause)) {
                g_prefix_error(&cause, "request %zu: ", i);
                return public_fail(cause, error);
            }
            add_cost(&sum, &priced[i - first]);
        }
    }
    if (total != NULL)
        *total = sum;
    return true;
}

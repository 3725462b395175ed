/* The answers to the runtime's questions. They come from the user's process, which a bug may have damaged, so
 * every number in them is checked. */
#include "host/private.h"

#include "base/error.h"
#include "model/occupancy.h"
#include "model/sm.h"
#include "model/tensor_map.h"

enum {
    MAX_NAMED_CALLS = 100,
};

static gboolean
answer_hello(HostRun *run, Exchange *exchange, GError **error)
{
    const Gpu *gpu = run->gpu;
    const Sm *sm = sm_of(run->arch);
    g_autofree char *name = g_ascii_strup(gpu->name, -1);
    uint64_t base = exchange->message.range.address;

    if (run->memory->base != 0 || base == 0 || base % 4096 != 0 || base >> 57 != 0)
        return fail_input(error, "the program's greeting is damaged");
    run->memory->base = base;
    exchange->message.device = (HostDevice){
        .memory_bytes = (uint64_t) gpu->memory_gib << 30,
        .sm = sm->sm,
        .n_sms = gpu->n_sms,
        .clock_khz = gpu->boost_clock_mhz * 1000,
        /* CUDA counts two transfers for each tick of this clock. */
        .memory_clock_khz = gpu->memory_gb_per_s * UINT64_C(1000000) * 8 / 2 / gpu->memory_bus_bits,
        .memory_bus_bits = gpu->memory_bus_bits,
        .l2_bytes = gpu->l2_kib << 10,
        .sm_shared_bytes = sm->shared_kib << 10,
        .block_shared_bytes = block_shared_limit_bytes(sm),
        .reserved_shared_bytes = reserved_shared_bytes(sm),
        .sm_threads = sm->max_threads,
        .sm_blocks = sm->max_blocks,
        .sm_registers = SM_REGISTERS,
        .block_registers = sm->block_registers,
    };
    g_snprintf(exchange->message.device.name, sizeof exchange->message.device.name, "NVIDIA %s (banksim)",
               name);
    return TRUE;
}

static gboolean
answer_list_functions(G_GNUC_UNUSED HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    list_cuda_functions(exchange->text, exchange->answer_text);
    return TRUE;
}

HostRange
range_of(const Allocation *allocation)
{
    return (HostRange){ allocation->address, allocation->size_bytes, allocation->kind };
}

static gboolean
answer_allocate(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    HostRange *range = &exchange->message.range;
    uint64_t capacity_bytes = (uint64_t) run->gpu->memory_gib << 30;
    const Allocation *allocation = NULL;

    if (range->kind < HOST_MEMORY_VARIABLE && range->size_bytes <= capacity_bytes &&
        run->memory->allocated_bytes <= capacity_bytes - range->size_bytes)
        allocation =
            device_allocate(run->memory, range->size_bytes, range->kind, range->kind != HOST_MEMORY_DEVICE);
    if (allocation == NULL) {
        exchange->status = HOST_OUT_OF_MEMORY;
        return TRUE;
    }
    if (allocation->host_has_access && run->read_uncomputed)
        device_mark(run->memory, allocation->address, allocation->size_bytes, false);
    *range = range_of(allocation);
    return TRUE;
}

static gboolean
answer_free(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const HostRange *range = &exchange->message.range;
    Allocation *allocation = device_find(run->memory, range->address, 0);

    if (allocation == NULL || allocation->address != range->address ||
        allocation->kind >= HOST_MEMORY_VARIABLE ||
        (allocation->kind == HOST_MEMORY_PINNED) != (range->kind == HOST_MEMORY_PINNED)) {
        exchange->status = HOST_INVALID_VALUE;
        return TRUE;
    }
    device_release(run->memory, allocation);
    return TRUE;
}

static gboolean
answer_find_allocation(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    const Allocation *allocation = device_find(run->memory, exchange->message.range.address, 1);

    if (allocation != NULL)
        exchange->message.range = range_of(allocation);
    else
        exchange->status = HOST_INVALID_VALUE;
    return TRUE;
}

static gboolean
answer_share_variable(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    Allocation *allocation = device_find(run->memory, exchange->message.range.address, 1);

    if (allocation != NULL)
        allocation->host_has_access = true;
    run->read_uncomputed |= allocation != NULL && allocation->lacks_results;
    return TRUE;
}

static gboolean
answer_count_memory(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    exchange->message.range.size_bytes = run->memory->allocated_bytes;
    return TRUE;
}

static gboolean
answer_encode_map(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    /* In the order of CUtensorMapDataType. */
    static const char *const type_names[] = { "u8",  "u16", "u32",  "s32",     "u64",  "s64",     "f16",
                                              "f32", "f64", "bf16", "f32_ftz", "tf32", "tf32_ftz" };
    const HostTensorMap *asked = &exchange->message.map;
    uint32_t words[TENSOR_MAP_WORDS];
    TensorMap map = {
        .address = asked->address,
        .type = tensor_types,
        .rank = asked->rank,
        .swizzle = SWIZZLE_NONE + asked->swizzle,
        .interleave = MIN(asked->interleave, UINT8_MAX),
        .l2_promotion = MIN(asked->l2_promotion, UINT8_MAX),
        .fills_nan = asked->fill != 0,
    };

    while (map.type->name != NULL &&
           (asked->type >= G_N_ELEMENTS(type_names) || !g_str_equal(map.type->name, type_names[asked->type])))
        map.type++;
    memcpy(map.size, asked->sizes, sizeof map.size);
    memcpy(map.stride_bytes, asked->strides_bytes, sizeof map.stride_bytes);
    memcpy(map.box, asked->box, sizeof map.box);
    memcpy(map.steps, asked->steps, sizeof map.steps);
    if (map.type->name == NULL || asked->swizzle > SWIZZLE_128B - SWIZZLE_NONE) {
        add_name(run->missing, "cuTensorMapEncodeTiled with Blackwell's types and swizzles");
        exchange->status = HOST_NOT_SUPPORTED;
    } else if (run->arch->sm >= 90 && tensor_map_encode(&map, words, NULL)) {
        g_string_append_len(exchange->answer_text, (const char *) words, sizeof words);
    } else {
        exchange->status = HOST_INVALID_VALUE;
    }
    return TRUE;
}

void
add_name(GPtrArray *names, const char *text)
{
    g_autofree char *name = g_utf8_make_valid(text, MIN(strlen(text), 200));

    if (names->len < MAX_NAMED_CALLS && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
        g_ptr_array_add(names, g_steal_pointer(&name));
}

static gboolean
answer_note_missing(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    add_name(run->missing, exchange->text);
    return TRUE;
}

/* A call that is given no device memory has no results to miss. */
static gboolean
answer_note_skipped(HostRun *run, Exchange *exchange, G_GNUC_UNUSED GError **error)
{
    if (forget_call_outputs(run, exchange->message.arguments, HOST_SKIPPED_ARGUMENTS))
        add_name(run->skipped, exchange->text);
    return TRUE;
}

static gboolean
answer_note_stripped(G_GNUC_UNUSED HostRun *run, G_GNUC_UNUSED Exchange *exchange, GError **error)
{
    return fail_input(
        error,
        "it holds a copy of NVIDIA's runtime that cannot be replaced, since it is stripped or in a library "
        "that is loaded later. Link it again with nvcc -cudart shared, or do not strip it");
}

/* Launches and copies catch up for themselves, where they have to. */
static bool
changes_memory(HostQuestion question)
{
    return question == HOST_ALLOCATE || question == HOST_FREE || question == HOST_LOAD_MODULE ||
           question == HOST_SHARE_VARIABLE || question == HOST_NOTE_SKIPPED;
}

gboolean
host_answer(HostRun *run, Exchange *exchange, GError **error)
{
    static gboolean (*const answers[N_HOST_QUESTIONS])(HostRun *, Exchange *, GError **) = {
        [HOST_HELLO] = answer_hello,
        [HOST_LIST_FUNCTIONS] = answer_list_functions,
        [HOST_ALLOCATE] = answer_allocate,
        [HOST_FREE] = answer_free,
        [HOST_FIND_ALLOCATION] = answer_find_allocation,
        [HOST_COUNT_MEMORY] = answer_count_memory,
        [HOST_COPY] = answer_copy,
        [HOST_LOAD_MODULE] = answer_load_module,
        [HOST_FIND_VARIABLE] = answer_find_variable,
        [HOST_SHARE_VARIABLE] = answer_share_variable,
        [HOST_FIND_KERNEL] = answer_find_kernel,
        [HOST_COUNT_BLOCKS] = answer_count_blocks,
        [HOST_COUNT_CLUSTERS] = answer_count_clusters,
        [HOST_LAUNCH] = answer_launch,
        [HOST_ENCODE_MAP] = answer_encode_map,
        [HOST_NOTE_MISSING] = answer_note_missing,
        [HOST_NOTE_SKIPPED] = answer_note_skipped,
        [HOST_NOTE_STRIPPED] = answer_note_stripped,
    };
    uint32_t question = exchange->message.code;

    if (question >= N_HOST_QUESTIONS || (run->memory->base == 0 && question != HOST_HELLO))
        return fail_input(error, "the program sent a damaged message");
    if (changes_memory(question) && !catch_up(run, error))
        return FALSE;
    return answers[question](run, exchange, error);
}

#include "fix/workload.h"

#include "analysis/diagnosis/diagnosis.h"
#include "fix/library_calls.h"
#include "fix/tile_operations.h"

enum {
    LEAST_SCATTERED_REQUESTS = 16, /* with fewer, the search treats them as a fixed pattern */
    WMMA_PITCH_BYTES = 16,         /* the CUDA Programming Guide asks for a multiple of this */
    MAX_PADDING_BYTES = 32,
};

/* In the first of the stores that fill the copies, lane t writes copy t. */
bool
fills_extra_copy(const Region *region, const Op *op, const Lanes *lanes, uint32_t inside)
{
    unsigned lane = __builtin_ctz(inside);
    uint32_t offset = lanes->shared[lane] - region->array->base_bytes;
    uint32_t logical_bytes;

    return mapping_copies(region->mapping) > 1 && !op_only_reads(op) && inside == lanes->active &&
           mapping_locate(region->mapping, offset, &logical_bytes) &&
           mapping_place(region->mapping, logical_bytes, lane) != offset;
}

void
shift_lanes_above(const Region *region, int32_t bytes_added, uint32_t outside, Lanes *lanes)
{
    for (; outside != 0; outside &= outside - 1) {
        uint32_t *address = &lanes->shared[__builtin_ctz(outside)];

        *address += *address > region->array->base_bytes ? shift_above_bytes(bytes_added) : 0;
    }
}

static bool
flatten_lanes(const Workload *workload, Sample *sample)
{
    for (uint32_t rest = sample->inside; rest != 0; rest &= rest - 1) {
        uint32_t *address = &sample->lanes.shared[__builtin_ctz(rest)];
        uint32_t logical_bytes;

        if (!mapping_locate(workload->region->mapping, *address - workload->region->array->base_bytes,
                            &logical_bytes))
            return false;
        *address = mapping_place(workload->flat, logical_bytes, 0);
        if (*address % sample->op.width_bytes != 0 ||
            *address + sample->op.width_bytes > mapping_size_bytes(workload->flat))
            return false;
    }
    return true;
}

/* Lanes outside the region that conflict among themselves need a fix of their own. They are left out, because
 * their cost would hide what a layout of this region gains. */
static void
leave_out_other_conflicts(Workload *workload, Sample *sample)
{
    Lanes outside = sample->lanes;

    outside.active &= ~sample->inside;
    if (outside.active != 0 && cost_of(workload->arch, &sample->op, &outside).conflicts > 0) {
        sample->lanes.active = sample->inside;
        workload->has_outside_conflicts = true;
    }
}

static void
add_samples(Workload *workload, const SiteProfile *site, GArray *samples)
{
    const Region *region = workload->region;

    if (!op_addresses_arrays(&site->site->op) || site->distinct == NULL ||
        site->end_byte <= region->array->base_bytes ||
        site->low_byte >= region->array->base_bytes + region->array->size_bytes)
        return;

    double scale = site_sample_scale(site);
    double carry = 0.5;

    for (unsigned i = 0; i < site->distinct->len; i++) {
        const Request *request = site->distinct->pdata[i];
        Sample sample = { site->site->op, request->lanes, lanes_inside(region, &request->lanes) };
        Service service;

        if (sample.inside == 0)
            continue;
        leave_out_other_conflicts(workload, &sample);
        service_of(workload->arch, &sample.op, &sample.lanes, &service);
        carry += (double) request->count * scale;
        sample.weight = site->distinct_is_sample ? (uint64_t) carry : request->count;
        carry -= (double) sample.weight;
        sample.now = service.cost;
        sample.site = site;
        sample.fills_extra_copy = fills_extra_copy(region, &sample.op, &sample.lanes, sample.inside);
        if (!sample.fills_extra_copy)
            sample.bound = request_bound(workload->arch, &sample.op, &sample.lanes, &service, sample.inside,
                                         workload->vector_bytes);
        sample.is_random = site->random || lanes_look_scattered(&request->lanes);
        if (flatten_lanes(workload, &sample))
            g_array_append_val(samples, sample);
        else
            workload->cannot_move = true;
    }
}

static bool
is_row_major(const Mapping *mapping, const Array *array)
{
    uint32_t logical_bytes;

    for (uint32_t byte = 0; byte < mapping_size_bytes(mapping); byte += array->element_bytes) {
        if (!mapping_locate(mapping, byte, &logical_bytes) || logical_bytes != byte)
            return false;
    }
    return true;
}

static void
find_flat_layout(Workload *workload)
{
    Array array = *workload->region->array;

    array.mapping = mapping_strides(workload->region->mapping);
    workload->flat = array.mapping != NULL ? mapping_new(&array, NULL) : NULL;
    if (workload->flat == NULL || is_row_major(workload->flat, &array)) {
        mapping_free(workload->flat);
        array.mapping = NULL;
        workload->flat = mapping_new(&array, NULL);
    }
    workload->strides = array.mapping;
    if (array.rank > 1 && workload->strides == NULL)
        workload->row_bytes = region_row_bytes(workload->region);
}

/* A layout such as "tma128" is a sign that the hardware uses the array, even if the source leaves that out.
 */
static void
read_tile_operations(Workload *workload, const KernelProfile *kernel)
{
    workload->hardware = find_hardware_use(kernel, workload->region, workload->operand_uses);
    workload->descriptor = workload->hardware.is_unknown || workload->operand_uses->len > 0 ||
                           mapping_tma_bytes(workload->region->mapping) != 0;
}

/* A site whose addresses are not known may touch any array, so its width counts too. */
static void
read_notes(Workload *workload, const KernelProfile *kernel)
{
    workload->may_trim = !kernel->launch->sampled && workload->operand_uses->len == 0;
    for (unsigned i = 0; i < kernel->notes->len; i++) {
        const ProfileNote *note = kernel->notes->pdata[i];

        workload->may_trim &= !note_leaves_gap(note->kind);
        if (note->kind == NOTE_UNKNOWN && note->site != NULL && note->site->total.requests == 0)
            workload->vector_bytes = MAX(workload->vector_bytes, note->site->site->op.width_bytes);
    }
}

/* Stores only fill a table if they follow a pattern, and no block writes more than the table holds. */
static bool
is_only_filled(const Workload *workload, const KernelProfile *kernel)
{
    double n_blocks = (double) dim3_volume(kernel->launch->grid) * (double) kernel->n_launches;
    double stored_bytes = 0;

    for (unsigned i = 0; i < workload->samples->len; i++) {
        const Sample *sample = sample_at(workload->samples, i);

        if (op_only_reads(&sample->op))
            continue;
        if (sample->is_random || (sample->op.kind != OP_STORE && sample->op.kind != OP_GENERIC_STORE))
            return false;
        stored_bytes += (double) sample->weight * sample->now.bytes_used;
    }
    return n_blocks == 0 || stored_bytes < 1.5 * n_blocks * workload->region->array->size_bytes;
}

/* All extern arrays start at one address, so a second one would overlap the first. */
static bool
may_become_extern(const KernelProfile *kernel, const Array *array)
{
    for (unsigned i = 0; i < kernel->arrays->len; i++) {
        const Array *other = kernel->arrays->pdata[i];

        if (other->base_bytes != array->base_bytes &&
            (other->storage == STORAGE_EXTERN || other->size_bytes > STATIC_SHARED_LIMIT_BYTES))
            return false;
    }
    return true;
}

Workload *
workload_new(const Arch *arch, const KernelProfile *kernel, const GPtrArray *arrays, const Region *region,
             bool no_descriptor)
{
    Workload *workload = g_new0(Workload, 1);
    unsigned n_random = 0;

    workload->arch = arch;
    workload->region = region;
    workload->n_threads = dim3_volume(kernel->launch->block);
    workload->operand_uses = g_array_new(FALSE, FALSE, sizeof(OperandUse));
    workload->vector_bytes = region_widest_access_bytes(region);
    workload->samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    workload->joints = g_array_new(FALSE, FALSE, sizeof(Joint));
    workload->held_out = g_array_new(FALSE, FALSE, sizeof(Sample));
    for (unsigned i = 0; i < region->sites->len; i++)
        workload->random |= ((const SiteProfile *) region->sites->pdata[i])->random;
    workload->may_become_extern = may_become_extern(kernel, region->array);
    if (!no_descriptor)
        read_tile_operations(workload, kernel);
    workload->wmma = find_wmma_constraint(arrays, region);
    if (workload->wmma.is_operand)
        workload->vector_bytes = MAX(workload->vector_bytes, WMMA_PITCH_BYTES);
    read_notes(workload, kernel);
    find_flat_layout(workload);
    find_copied_ranges(workload, arrays);
    for (unsigned i = 0; i < region->sites->len; i++)
        add_samples(workload, region->sites->pdata[i], workload->samples);
    for (unsigned i = 0; i < workload->samples->len; i++)
        n_random += g_array_index(workload->samples, Sample, i).is_random;
    workload->random |= n_random >= LEAST_SCATTERED_REQUESTS;
    workload->read_only = !workload->is_copied && is_only_filled(workload, kernel);
    return workload;
}

void
workload_free(Workload *workload)
{
    mapping_free(workload->flat);
    g_array_unref(workload->operand_uses);
    g_array_unref(workload->samples);
    g_array_unref(workload->joints);
    g_array_unref(workload->held_out);
    g_free(workload);
}

Workload
workload_with_samples(const Workload *workload, GArray *samples)
{
    Workload varied = *workload;

    varied.samples = samples;
    varied.may_trim = varied.unpad = false;
    varied.vector_bytes = 1;
    for (unsigned i = 0; i < samples->len; i++)
        varied.vector_bytes = MAX(varied.vector_bytes, g_array_index(samples, Sample, i).op.width_bytes);
    for (unsigned i = 0; i < samples->len; i++) {
        Sample *sample = sample_at(samples, i);
        Lanes lanes = sample->lanes;
        Service service;

        for (uint32_t rest = sample->inside; rest != 0; rest &= rest - 1)
            lanes.shared[first_lane(rest)] += workload->region->array->base_bytes;
        service_of(workload->arch, &sample->op, &lanes, &service);
        sample->now = service.cost;
        sample->bound =
            request_bound(workload->arch, &sample->op, &lanes, &service, sample->inside, varied.vector_bytes);
    }
    return varied;
}

void
workload_use_draws(Workload *workload, const GPtrArray *draws)
{
    workload->random = true;
    workload->n_held_out_draws = draws->len / 2;
    g_array_set_size(workload->samples, 0);
    for (unsigned draw = 0; draw < draws->len; draw++) {
        const KernelProfile *kernel = ((const Profile *) draws->pdata[draw])->kernels->pdata[0];

        for (unsigned i = 0; i < kernel->sites->len; i++)
            add_samples(workload, kernel->sites->pdata[i],
                        draw % 2 == 0 ? workload->samples : workload->held_out);
    }
}

void
workload_hold_out_half(Workload *workload)
{
    unsigned n_kept = 0;
    unsigned n_random = 0;

    for (unsigned i = 0; i < workload->samples->len; i++) {
        Sample sample = g_array_index(workload->samples, Sample, i);
        bool is_held_out = sample.is_random && n_random++ % 2 == 1;

        sample.weight *= sample.is_random ? 2 : 1;
        if (is_held_out || !sample.is_random)
            g_array_append_val(workload->held_out, sample);
        if (!is_held_out)
            g_array_index(workload->samples, Sample, n_kept++) = sample;
    }
    g_array_set_size(workload->samples, n_kept);
    workload->n_held_out_draws = 1;
}

uint32_t
workload_unpadded_row_bytes(const Workload *workload)
{
    uint32_t row_bytes = workload->row_bytes;
    uint32_t used_bytes = 0;

    if (!workload->may_trim || workload->rows_are_fixed || row_bytes == 0)
        return 0;
    for (unsigned i = 0; i < workload->samples->len; i++) {
        const Sample *sample = sample_at(workload->samples, i);

        for (uint32_t rest = sample->inside; rest != 0; rest &= rest - 1)
            used_bytes = MAX(used_bytes,
                             sample->lanes.shared[__builtin_ctz(rest)] % row_bytes + sample->op.width_bytes);
    }

    bool looks_padded = used_bytes > 0 && used_bytes < row_bytes &&
                        row_bytes - used_bytes <= MIN(MAX_PADDING_BYTES, used_bytes / 2) &&
                        __builtin_ctz(used_bytes) > __builtin_ctz(row_bytes);

    return looks_padded && used_bytes % workload->region->array->element_bytes == 0 &&
                   row_bytes % workload->vector_bytes == 0
               ? used_bytes
               : 0;
}

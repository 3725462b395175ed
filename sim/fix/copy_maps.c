/* cp.async is cheapest when each 128 B line of global memory lands in one row of banks, in its own order. Two
 * lanes that read one line therefore ask the map to send the XOR of their indices to the XOR of their global
 * addresses. That is a system of linear equations over GF(2). */
#include "fix/candidate.h"

#include "base/integers.h"

/* A linear map that is known on a subspace. Entry b of each array has b for its top bit, or is zero. */
typedef struct {
    uint32_t inputs[MAX_INDEX_BITS], outputs_of_inputs[MAX_INDEX_BITS];
    uint32_t outputs[MAX_INDEX_BITS];
} PartialMap;

static unsigned
top_bit(uint32_t bits)
{
    return g_bit_storage(bits) - 1;
}

/* Returns the part of the input that the map does not cover, and XORs the image of the rest into `output`. */
static uint32_t
reduce(const PartialMap *map, uint32_t input, uint32_t *output)
{
    while (input != 0 && map->inputs[top_bit(input)] != 0) {
        *output ^= map->outputs_of_inputs[top_bit(input)];
        input ^= map->inputs[top_bit(input)];
    }
    return input;
}

/* Does nothing if the input has an image already, or if the map would no longer be one-to-one. */
static void
send(PartialMap *map, uint32_t input, uint32_t output)
{
    uint32_t new_output = output;

    while (new_output != 0 && map->outputs[top_bit(new_output)] != 0)
        new_output ^= map->outputs[top_bit(new_output)];
    input = reduce(map, input, &output);
    if (input == 0 || new_output == 0)
        return;
    map->inputs[top_bit(input)] = input;
    map->outputs_of_inputs[top_bit(input)] = output;
    map->outputs[top_bit(new_output)] = new_output;
}

static void
follow_lines(const Workload *workload, UnitView view, const Sample *sample, PartialMap *map)
{
    const Lanes *lanes = &sample->lanes;

    for (uint32_t rest = sample->inside; rest != 0; rest &= rest - 1) {
        unsigned lane = first_lane(rest);

        for (uint32_t others = rest & (rest - 1); others != 0; others &= others - 1) {
            unsigned other = first_lane(others);
            uint64_t sources = lanes->global[lane] ^ lanes->global[other];
            uint32_t offsets = with_new_rows(workload, view.row_bytes, lanes->shared[lane]) ^
                               with_new_rows(workload, view.row_bytes, lanes->shared[other]);

            if (sources < BANK_ROW_BYTES)
                send(map, offsets / view.space.unit_bytes & -view.step,
                     sources / view.space.unit_bytes & -view.step);
        }
    }
}

/* Bits stay where they are if they can, and otherwise take the lowest free place. */
static void
complete(PartialMap *map, uint32_t columns[MAX_INDEX_BITS])
{
    for (unsigned bit = 0; bit < MAX_INDEX_BITS; bit++)
        send(map, 1U << bit, 1U << bit);
    for (unsigned bit = 0; bit < MAX_INDEX_BITS; bit++) {
        for (unsigned place = 0; place < MAX_INDEX_BITS; place++)
            send(map, 1U << bit, 1U << place);
        columns[bit] = 0;
        reduce(map, 1U << bit, &columns[bit]);
    }
}

/* A swizzle after the map keeps each line in its row, and can serve the accesses that read the tile. */
void
list_copy_maps(const Workload *workload, UnitView view, GArray *candidates)
{
    g_autoptr(GArray) swizzles = list_cute_swizzles(view);
    PartialMap partial = { 0 };
    uint32_t columns[MAX_INDEX_BITS];

    for (unsigned i = 0; i < workload->samples->len && is_power_of_two(view.space.unit_bytes); i++) {
        const Sample *sample = sample_at(workload->samples, i);

        if (op_is_copy(&sample->op) && sample->now.conflicts > sample->bound.conflicts)
            follow_lines(workload, view, sample, &partial);
    }
    complete(&partial, columns);
    if (xor_map_of_columns(columns, (CuteSwizzle){ 0 }).kind == INDEX_MAP_PLAIN)
        return;
    g_array_prepend_vals(swizzles, &(CuteSwizzle){ 0 }, 1);
    for (unsigned i = 0; i < swizzles->len; i++)
        add_xor_candidate(candidates, view,
                          xor_map_of_columns(columns, g_array_index(swizzles, CuteSwizzle, i)));
}

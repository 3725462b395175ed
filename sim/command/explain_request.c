#include "command/explain.h"
#include "command/terminal.h"
#include "model/plan.h"

enum {
    BANKS_PER_LABEL = 4,
    ELEMENT_COLUMNS = 22,
    LISTED_COLLISIONS = 4, /* per phase */
    LISTED_ELEMENTS = 4,   /* per collision */
};

typedef struct {
    const GPtrArray *regions;
    const Op *op;
    const Lanes *lanes;
    Service service;
    GArray *collisions;
} Picture;

static void
print_bank_labels(const Op *op)
{
    print("  %slane ", style(STYLE_DIM));
    for (unsigned bank = 0; bank < N_BANKS; bank += BANKS_PER_LABEL)
        print(bank == 0 ? "%u bank  " : "%-8u", bank);
    print("turn element%s%s\n", op_is_copy(op) ? " <- global byte" : "", style(STYLE_PLAIN));
}

static void
print_lane(const Picture *picture, unsigned lane, bool collides)
{
    uint32_t address = picture->lanes->shared[lane];
    unsigned first_bank = bank_of(address);
    unsigned last_bank = bank_of(address + picture->op->width_bytes - 1);
    g_autofree char *name = element_name(picture->regions, address);
    g_autofree char *shown = g_strchomp(fitted(name, ELEMENT_COLUMNS));

    print("  %4u %s", lane, style(STYLE_DIM));
    for (unsigned bank = 0; bank < N_BANKS; bank++) {
        if (bank == first_bank)
            print("%s%s", style(STYLE_PLAIN), style(collides ? STYLE_BAD : STYLE_GOOD));
        print("%s", bank < first_bank || bank > last_bank ? ". " : collides ? "X " : "o ");
        if (bank == last_bank)
            print("%s%s", style(STYLE_PLAIN), style(STYLE_DIM));
    }
    print("%s%4u %s", style(STYLE_PLAIN), picture->service.lane_wavefront[lane] + 1, shown);
    if (op_is_copy(picture->op) && picture->lanes->global[lane] == NO_SOURCE)
        print(" <- zeros");
    else if (op_is_copy(picture->op))
        print(" <- %" G_GUINT64_FORMAT, picture->lanes->global[lane]);
    print("\n");
}

/* Names one element for each wavefront of the collision. */
static void
print_collision(const Picture *picture, const Collision *collision)
{
    g_autofree char *banks = banks_in_words(collision);
    g_autoptr(GString) text = g_string_new(banks);
    uint32_t turns = 0;
    unsigned n = 0;

    for (uint32_t rest = collision->lanes; rest != 0; rest &= rest - 1) {
        unsigned lane = __builtin_ctz(rest);

        if (lane_is_in(turns, picture->service.lane_wavefront[lane]))
            continue;
        turns |= 1U << picture->service.lane_wavefront[lane];
        if (n++ >= LISTED_ELEMENTS)
            continue;

        g_autofree char *name = element_name(picture->regions, picture->lanes->shared[lane]);

        g_string_append_printf(text, "%s %s", n == 1 ? ":" : ",", name);
    }
    if (n > LISTED_ELEMENTS)
        g_string_append_printf(text, " and %u more", n - LISTED_ELEMENTS);
    g_string_append(text, " collide");
    print_wrapped(2, text->str);
}

static void
print_phase(const Picture *picture, unsigned phase)
{
    const Service *service = &picture->service;
    uint32_t members = phase_lanes(picture->op, picture->lanes, service, phase);
    uint32_t colliding = 0;
    unsigned n_collisions = 0;

    print("\n  Phase %u of %u, lanes %u to %u: %s\n", phase + 1, service->n_phases,
          phase * service->lanes_per_phase, (phase + 1) * service->lanes_per_phase - 1,
          members != 0 ? counted(service->phase_wavefronts[phase], "wavefront").text : "no active lane");
    for (unsigned i = 0; i < picture->collisions->len; i++)
        colliding |= g_array_index(picture->collisions, Collision, i).lanes;
    if (members != 0)
        print_bank_labels(picture->op);
    for (; members != 0; members &= members - 1)
        print_lane(picture, __builtin_ctz(members), lane_is_in(colliding, __builtin_ctz(members)));
    for (unsigned i = 0; i < picture->collisions->len; i++) {
        const Collision *collision = &g_array_index(picture->collisions, Collision, i);

        if (collision->phase == phase && n_collisions++ < LISTED_COLLISIONS)
            print_collision(picture, collision);
    }
    if (n_collisions > LISTED_COLLISIONS)
        print("  and %s\n", counted(n_collisions - LISTED_COLLISIONS, "more collision").text);
}

void
explain_print_request(const Arch *arch, const GPtrArray *regions, const Op *op, const Lanes *lanes)
{
    Picture picture = { regions, op, lanes };
    const Cost *cost = &picture.service.cost;
    unsigned passes = plan_for(arch, op).passes; /* a conflict counts once, however often it is taken */

    service_of(arch, op, lanes, &picture.service);

    g_autoptr(GArray) collisions = collisions_find(op, lanes, &picture.service);

    picture.collisions = collisions;
    print("  Its worst request takes %s; %s %u.\n", counted(cost->wavefronts, "wavefront").text,
          passes > 1 ? "without conflicts it would take" : "the ideal is",
          cost->wavefronts - passes * cost->conflicts);
    for (unsigned phase = 0; phase < picture.service.n_phases; phase++)
        print_phase(&picture, phase);
    print(
        "\n  %so: bank used; X: bank fought over; turn: the wavefront of its phase that serves the lane%s\n",
        style(STYLE_DIM), style(STYLE_PLAIN));
}

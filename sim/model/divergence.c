#include "model/divergence.h"

#include <string.h>

void
divergence_start(Divergence *warp, unsigned n_threads)
{
    warp->alive = ALL_LANES >> (WARP_LANES - n_threads);
    warp->yielded = warp->contested = warp->n_forks = 0;
    warp->n_groups = 1;
    warp->groups[0] = (LaneGroup){ .lanes = warp->alive };
    memset(warp->convergence, 0, sizeof warp->convergence);
}

void
divergence_add_group(Divergence *warp, LaneGroup group)
{
    /* Lanes that yield join those that did so at the same place, even from another depth of recursion. */
    for (unsigned i = 0; group.wait == WAIT_TURN && i < warp->n_groups; i++) {
        if (warp->groups[i].wait == WAIT_TURN && warp->groups[i].next == group.next) {
            warp->groups[i].lanes |= group.lanes;
            return;
        }
    }
    if (group.lanes)
        warp->groups[warp->n_groups++] = group;
}

/* Lanes that wait at one instruction for their turn go on as one group, as when several leave a loop by the
 * same way. Whether the first lanes still wait when the next come depends on which side of each branch runs
 * first, and no rule for that is known. The model assumes that they do not, and marks the later lanes as
 * contested. Measured: H100, the kernel `tangled` of tests/sass/gpu. */
void
divergence_add_fork(Divergence *warp, uint32_t group, uint32_t lanes, uint32_t next)
{
    Fork *fork = warp->forks;

    while (fork < warp->forks + warp->n_forks && fork->next != next)
        fork++;
    if (fork == warp->forks + warp->n_forks) {
        fork = &warp->forks[warp->n_forks < MAX_FORKS ? warp->n_forks++ : next % MAX_FORKS];
        *fork = (Fork){ .next = next };
    } else if (!(fork->lanes & group)) {
        fork->contested |= lanes;
        warp->contested |= lanes;
    }
    fork->lanes = lanes;
    fork->apart |= group;
}

static void
end_forks(Divergence *warp, uint32_t together)
{
    warp->contested = 0;
    for (unsigned i = warp->n_forks; i-- > 0;) {
        if (warp->forks[i].apart & warp->alive & ~together)
            warp->contested |= warp->forks[i].contested;
        else
            warp->forks[i] = warp->forks[--warp->n_forks];
    }
}

/* A warp stays with a group until that has to wait, so the latest group goes first. Of groups that yielded,
 * the earliest does. */
bool
divergence_take_group(Divergence *warp, LaneGroup *group)
{
    unsigned chosen = warp->n_groups;

    for (unsigned i = 0; i < warp->n_groups; i++)
        if (warp->groups[i].wait == WAIT_NONE ||
            (warp->groups[i].wait == WAIT_TURN && chosen == warp->n_groups))
            chosen = i;
    if (chosen == warp->n_groups)
        return false;
    *group = warp->groups[chosen];
    for (warp->n_groups--; chosen < warp->n_groups; chosen++)
        warp->groups[chosen] = warp->groups[chosen + 1];
    return true;
}

void
divergence_rotate(Divergence *warp)
{
    LaneGroup group;

    if (warp->n_groups < 2 || !divergence_take_group(warp, &group))
        return;
    memmove(warp->groups + 1, warp->groups, warp->n_groups++ * sizeof group);
    warp->groups[0] = group;
}

/* A WARPSYNC's mask may be the union of several, so masks need not be equal. But each group must be named by
 * the other: lanes that wait for the whole warp stay put while the rest meet among themselves. */
static bool
waits_alike(const LaneGroup *a, const LaneGroup *b)
{
    if (a->wait != b->wait)
        return false;
    return a->wait == WAIT_WARP || a->awaited == b->awaited ||
           (a->wait == WAIT_LANES && (a->lanes & b->awaited) && (b->lanes & a->awaited));
}

static uint32_t
lanes_waiting_like(const Divergence *warp, const LaneGroup *like)
{
    uint32_t lanes = 0;

    for (unsigned i = 0; i < warp->n_groups; i++)
        if (waits_alike(&warp->groups[i], like))
            lanes |= warp->groups[i].lanes;
    return lanes;
}

/* Groups that are let go together, and are at the same instruction, become one. */
void
divergence_release(Divergence *warp, LaneGroup like, uint32_t among)
{
    LaneGroup released[WARP_LANES];
    unsigned n_released = 0, n_kept = 0;

    if (like.wait == WAIT_CONVERGENCE)
        warp->convergence[like.awaited] &= ~(lanes_waiting_like(warp, &like) & among);

    for (unsigned i = 0; i < warp->n_groups; i++) {
        LaneGroup group = warp->groups[i];
        unsigned same = 0;

        if (!waits_alike(&group, &like) || !(group.lanes & among)) {
            warp->groups[n_kept++] = group;
            continue;
        }
        while (same < n_released && released[same].next != group.next)
            same++;
        if (same == n_released)
            released[n_released++] = (LaneGroup){ .next = group.next };
        released[same].lanes |= group.lanes;
    }
    warp->n_groups = n_kept;
    for (unsigned i = 0; i < n_released; i++) {
        divergence_add_group(warp, released[i]);
        end_forks(warp, released[i].lanes);
        if (like.wait == WAIT_LANES && released[i].lanes == warp->alive)
            warp->yielded = 0;
    }
}

/* A convergence barrier does not wait for lanes that have yielded, and they stay apart afterwards.
 * Measured: H100, the kernels `calls` and `polling_loop` of tests/sass/gpu. */
static uint32_t
lanes_awaited(const Divergence *warp, const LaneGroup *group, uint32_t yielded)
{
    if (group->wait == WAIT_CONVERGENCE)
        return warp->convergence[group->awaited] & ~yielded;
    return group->wait == WAIT_LANES ? group->awaited : ALL_LANES;
}

static bool
meet_at_barrier(Divergence *warp)
{
    for (unsigned i = 0; i < warp->n_groups; i++) {
        warp->groups[i].wait = WAIT_BLOCK;
        warp->groups[i].awaited = warp->groups[0].awaited;
    }
    warp->yielded = warp->contested = warp->n_forks = 0;
    return true;
}

bool
divergence_end_waits(Divergence *warp)
{
    /* The common case: a whole warp comes to a BAR. */
    if (warp->n_groups == 1 && warp->groups[0].wait == WAIT_WARP)
        return meet_at_barrier(warp);

    uint32_t running = 0, yielded = 0;

    for (unsigned i = 0; i < warp->n_groups; i++) {
        running |= warp->groups[i].wait == WAIT_NONE ? warp->groups[i].lanes : 0;
        yielded |= warp->groups[i].wait == WAIT_TURN ? warp->groups[i].lanes : 0;
    }
    for (unsigned i = 0; i < warp->n_groups; i++) {
        LaneGroup group = warp->groups[i];

        if (group.wait == WAIT_NONE || group.wait == WAIT_TURN || group.wait >= WAIT_BLOCK)
            continue;

        uint32_t awaited = lanes_awaited(warp, &group, yielded) & warp->alive;

        if (awaited & running || awaited & ~lanes_waiting_like(warp, &group))
            continue;
        if (group.wait == WAIT_WARP)
            return meet_at_barrier(warp);

        /* While a callee has the barrier's register, lanes that wait for the caller's value stay put. */
        uint32_t members = group.wait == WAIT_CONVERGENCE ? warp->convergence[group.awaited] : ALL_LANES;

        if (group.lanes & members) {
            divergence_release(warp, group, members);
            i = -1U;
        }
    }
    return false;
}

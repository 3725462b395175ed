#include "fix/proof/results.h"

#include <string.h>

enum {
    COMPARED_LAUNCHES = 4, /* of one kernel and shape, unless --compute is given */
};

static CompareOptions
compare_options(const Attempt *attempt)
{
    const Original *original = attempt->original;

    return (CompareOptions){ original->report->before->arch, original->compute.instructions,
                             attempt->options.seed };
}

void
compare_typed_launch(Attempt *attempt)
{
    KernelVersion *kernel = attempt->kernels;

    if (!attempt->options.run && compares_results(attempt->original) && kernel->n_compared++ == 0)
        compare_compiled_kernels(source_compiled_kernel(attempt->original->source),
                                 source_compiled_kernel(attempt->source), compare_options(attempt),
                                 &kernel->comparison);
}

static Launch
launch_of(const LaunchSetup *setup)
{
    return (Launch){ setup->listing->function->name, .grid = setup->grid, .block = setup->block };
}

/* Takes the original's next launch of this kernel and shape. Its last stays, in case there are more now. */
static LaunchSetup *
take_old_launch(GPtrArray *old_launches, const Launch *launch, LaunchSetup **to_free)
{
    int first = -1;

    for (unsigned i = 0; i < old_launches->len; i++) {
        Launch old = launch_of(old_launches->pdata[i]);

        if (!launch_equal(&old, launch))
            continue;
        if (first >= 0)
            return *to_free = g_ptr_array_steal_index(old_launches, first);
        first = (int) i;
    }
    return first >= 0 ? old_launches->pdata[first] : NULL;
}

static bool
is_same_function(const Cubin *cubin, const Function *function, const Cubin *other_cubin,
                 const Function *other)
{
    const ElfSection *code = &cubin_image(cubin)->sections[function->section_index];
    const ElfSection *its = &cubin_image(other_cubin)->sections[other->section_index];

    return code->bytes != NULL && its->bytes != NULL && code->size_bytes == its->size_bytes &&
           memcmp(code->bytes, its->bytes, code->size_bytes) == 0;
}

static bool
is_same_code(const LaunchSetup *old, const LaunchSetup *edited)
{
    const Listing *a = old->listing, *b = edited->listing;
    bool is_same = old->dynamic_shared_bytes == edited->dynamic_shared_bytes &&
                   a->function->shared_bytes == b->function->shared_bytes &&
                   a->function->callees->len == b->function->callees->len &&
                   is_same_function(a->cubin, a->function, b->cubin, b->function);

    for (unsigned i = 0; is_same && i < a->function->callees->len; i++)
        is_same = is_same_function(a->cubin, a->function->callees->pdata[i], b->cubin,
                                   b->function->callees->pdata[i]);
    return is_same;
}

/* NULL for a kernel that --kernel leaves out of the report. */
static KernelVersion *
version_of(const Attempt *attempt, const Launch *launch)
{
    const GPtrArray *kernels = attempt->original->report->before->kernels;

    for (unsigned i = 0; i < kernels->len; i++) {
        if (launch_equal(((const KernelProfile *) kernels->pdata[i])->launch, launch))
            return &attempt->kernels[i];
    }
    return NULL;
}

static void
before_launch(const LaunchSetup *edited, void *data)
{
    Attempt *attempt = data;
    Launch launch = launch_of(edited);
    g_autoptr(LaunchSetup) taken = NULL;
    LaunchSetup *old = take_old_launch(attempt->old_launches, &launch, &taken);
    KernelVersion *kernel = version_of(attempt, &launch), unlisted = { 0 };

    if (old == NULL || is_same_code(old, edited))
        return;
    kernel = kernel != NULL ? kernel : &unlisted;
    kernel->is_changed = true;
    if (!compares_results(attempt->original) ||
        (kernel->n_compared >= COMPARED_LAUNCHES && !attempt->original->compute.is_given))
        return;

    G_GNUC_UNUSED g_autofree uint64_t *addresses = setup_share_inputs(old, edited);

    kernel->n_compared++;
    compare_launches(old, edited, compare_options(attempt), &kernel->comparison);
    if (unlisted.comparison.differs && attempt->failure == OBJECTION_NONE) {
        attempt->failure = OBJECTION_DIFFERS;
        attempt->why = g_strdup_printf("in %s, %s", launch.name, unlisted.comparison.why);
    }
}

void
compare_launches_as_they_run(Attempt *attempt)
{
    attempt->old_launches = host_run_setups(source_host_run(attempt->original->source));
    attempt->options.before_launch = before_launch;
    attempt->options.launch_data = attempt;
}

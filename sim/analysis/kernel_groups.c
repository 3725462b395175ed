#include "analysis/kernel_groups.h"

static void
group_free(void *group)
{
    g_ptr_array_unref(((KernelGroup *) group)->shapes);
    g_free(group);
}

/* In all its launches. */
static double
kernel_time_lost_us(const KernelProfile *kernel)
{
    return kernel->time_lost_us * (double) kernel->n_launches;
}

static int
compare_shapes(gconstpointer a, gconstpointer b)
{
    const KernelProfile *left = *(KernelProfile *const *) a, *right = *(KernelProfile *const *) b;

    return losses_compare_rank(kernel_time_lost_us(left), &left->total, kernel_time_lost_us(right),
                               &right->total);
}

static int
compare_groups(gconstpointer a, gconstpointer b)
{
    const KernelGroup *left = *(KernelGroup *const *) a, *right = *(KernelGroup *const *) b;

    return losses_compare_rank(left->time_lost_us, &left->total, right->time_lost_us, &right->total);
}

static void
add_shape(KernelGroup *group, KernelProfile *kernel)
{
    Basis basis = kernel_basis(kernel);

    group->n_launches += kernel->n_launches;
    group->time_lost_us += kernel_time_lost_us(kernel);
    totals_add(&group->total, &kernel->total);
    group->basis = MAX(group->basis, basis);
    group->complete &= kernel_is_complete(kernel);
    g_ptr_array_add(group->shapes, kernel);
}

bool
kernel_stands_for_program(const KernelProfile *kernel)
{
    return kernel->launch->name[0] == '(' && kernel->sites->len == 0 &&
           dim3_volume(kernel->launch->grid) == 0;
}

GPtrArray *
kernel_groups(const Profile *profile)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);

    for (guint i = 0; i < profile->kernels->len; i++) {
        KernelProfile *kernel = profile->kernels->pdata[i];
        KernelGroup *group = g_hash_table_lookup(by_name, kernel->launch->name);

        if (kernel_stands_for_program(kernel))
            continue;
        if (group == NULL) {
            group = g_new(KernelGroup, 1);
            *group = (KernelGroup){ .name = kernel->launch->name,
                                    .number = groups->len + 1,
                                    .complete = true,
                                    .shapes = g_ptr_array_new() };
            g_hash_table_insert(by_name, (char *) group->name, group);
            g_ptr_array_add(groups, group);
        }
        add_shape(group, kernel);
    }
    for (guint i = 0; i < groups->len; i++)
        g_ptr_array_sort(((KernelGroup *) groups->pdata[i])->shapes, compare_shapes);
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

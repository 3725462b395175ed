#include "report/baseline_totals.h"

#include "base/error.h"
#include "base/json_input.h"

static void
site_totals_free(void *data)
{
    SiteTotals *site = data;

    g_free(site->at);
    g_free(site->op);
    g_free(site);
}

static void
kernel_totals_free(void *data)
{
    KernelTotals *kernel = data;

    g_free(kernel->name);
    g_hash_table_unref(kernel->site_index);
    g_ptr_array_unref(kernel->sites);
    g_free(kernel);
}

static ReportTotals *
report_totals_new(const char *arch, bool complete)
{
    ReportTotals *report = g_new0(ReportTotals, 1);

    report->arch = g_strdup(arch);
    report->complete = complete;
    report->kernels = g_ptr_array_new_with_free_func(kernel_totals_free);
    report->kernel_index = g_hash_table_new(g_str_hash, g_str_equal);
    return report;
}

void
report_totals_free(ReportTotals *report)
{
    g_free(report->arch);
    g_hash_table_unref(report->kernel_index);
    g_ptr_array_unref(report->kernels);
    g_free(report);
}

/* Names are compared as JSON holds them, which is as valid UTF-8. */
static KernelTotals *
add_kernel(ReportTotals *report, const char *name, const Totals *total)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    KernelTotals *kernel = g_hash_table_lookup(report->kernel_index, valid);

    if (kernel == NULL) {
        kernel = g_new0(KernelTotals, 1);
        kernel->name = g_steal_pointer(&valid);
        kernel->sites = g_ptr_array_new_with_free_func(site_totals_free);
        kernel->site_index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_ptr_array_add(report->kernels, kernel);
        g_hash_table_insert(report->kernel_index, kernel->name, kernel);
    }
    totals_add(&kernel->total, total);
    return kernel;
}

static void
add_site(KernelTotals *kernel, const char *at, const char *op, const Totals *total)
{
    g_autofree char *key = g_strconcat(op, " ", at, NULL);
    SiteTotals *site = g_hash_table_lookup(kernel->site_index, key);

    if (site == NULL) {
        site = g_new0(SiteTotals, 1);
        site->at = g_utf8_make_valid(at, -1);
        site->op = g_strdup(op);
        g_ptr_array_add(kernel->sites, site);
        g_hash_table_insert(kernel->site_index, g_steal_pointer(&key), site);
    }
    totals_add(&site->total, total);
}

/* Reports that have no bulk_bytes listed these as not modelled, and did not count them. */
static bool
came_with_tile_operations(const Op *op)
{
    return op_is_tile(op) || (!op_has_wavefronts(op) && op->kind != OP_SHUFFLE);
}

ReportTotals *
report_totals_of(const Profile *profile, bool with_tile_operations)
{
    ReportTotals *report = report_totals_new(profile->arch->name, profile->complete);

    for (unsigned k = 0; k < profile->kernels->len; k++) {
        const KernelProfile *kernel = profile->kernels->pdata[k];
        KernelTotals *totals = add_kernel(report, kernel->launch->name, &(Totals){ 0 });

        for (unsigned s = 0; s < kernel->sites->len; s++) {
            const SiteProfile *row = kernel->sites->pdata[s];

            if (!with_tile_operations && came_with_tile_operations(&row->site->op)) {
                report->lacks_tile_operations = true;
                continue;
            }
            totals_add(&totals->total, &row->total);
            add_site(totals, row->site->at, row->site->op.mnemonic, &row->total);
        }
    }
    return report;
}

static gboolean
read_count_if_any(JsonNode *node, const char *key, uint64_t *count, GError **error)
{
    return json_find_member(node, key, G_TYPE_INT64) == NULL || json_read_count(node, key, count, error);
}

static gboolean
read_totals(JsonNode *node, Totals *total, GError **error)
{
    *total = (Totals){ 0 };
    return json_read_count(node, "requests", &total->requests, error) &&
           json_read_count(node, "wavefronts", &total->wavefronts, error) &&
           json_read_count(node, "conflicts", &total->conflicts, error) &&
           json_read_count(node, "cycles", &total->cycles, error) &&
           read_count_if_any(node, "bytes_used", &total->bytes_used, error) &&
           read_count_if_any(node, "bulk_bytes", &total->bulk_bytes, error);
}

static gboolean
read_site(KernelTotals *kernel, JsonNode *node, GError **error)
{
    JsonNode *at = json_need_member(node, "at", G_TYPE_STRING, error);
    JsonNode *op = at != NULL ? json_need_member(node, "op", G_TYPE_STRING, error) : NULL;
    Totals total;

    if (op == NULL || !read_totals(node, &total, error))
        return FALSE;
    add_site(kernel, json_node_get_string(at), json_node_get_string(op), &total);
    return TRUE;
}

static gboolean
read_kernel(ReportTotals *report, JsonNode *node, GError **error)
{
    JsonNode *name = json_need_member(node, "name", G_TYPE_STRING, error);
    JsonNode *counts = name != NULL ? json_need_member(node, "total", JSON_TYPE_OBJECT, error) : NULL;
    JsonNode *sites = json_find_member(node, "sites", JSON_TYPE_ARRAY);
    Totals total;

    if (counts == NULL || !read_totals(counts, &total, error))
        return FALSE;

    KernelTotals *kernel = add_kernel(report, json_node_get_string(name), &total);

    report->lacks_tile_operations |= json_find_member(counts, "bulk_bytes", G_TYPE_INT64) == NULL;
    for (unsigned i = 0; sites != NULL && i < json_array_get_length(json_node_get_array(sites)); i++) {
        if (!read_site(kernel, json_array_get_element(json_node_get_array(sites), i), error)) {
            g_prefix_error(error, "sites[%u]: ", i);
            return FALSE;
        }
    }
    return TRUE;
}

static ReportTotals *
read_report(JsonNode *root, GError **error)
{
    JsonNode *kernels = json_find_member(root, "kernels", JSON_TYPE_ARRAY);

    if (kernels == NULL) {
        g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "it has no \"kernels\"");
        return NULL;
    }

    JsonNode *arch = json_find_member(root, "arch", G_TYPE_STRING);
    JsonNode *complete = json_find_member(root, "complete", G_TYPE_BOOLEAN);
    g_autoptr(ReportTotals) report = report_totals_new(arch != NULL ? json_node_get_string(arch) : NULL,
                                                       complete == NULL || json_node_get_boolean(complete));
    for (unsigned i = 0; i < json_array_get_length(json_node_get_array(kernels)); i++) {
        if (!read_kernel(report, json_array_get_element(json_node_get_array(kernels), i), error)) {
            g_prefix_error(error, "kernels[%u]: ", i);
            return NULL;
        }
    }
    return g_steal_pointer(&report);
}

ReportTotals *
report_totals_read(Input *input, GError **error)
{
    g_autofree char *text = input_read_text(input, error);
    g_autoptr(JsonNode) root = text != NULL ? json_parse_object(text, error) : NULL;
    ReportTotals *report = root != NULL ? read_report(root, error) : NULL;

    if (text != NULL && report == NULL)
        g_prefix_error(error, "%s is no report of `banksim predict --json`: ", input_name(input));
    return report;
}

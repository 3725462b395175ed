/* Another thread order, as one function that stands for threadIdx. Threads of a block are interchangeable as
 * long as nothing depends on which of them form a warp, and nothing else tells a thread its number. */
#include "fix/edit/rewrite.h"

static bool
depends_on_warps(const SourceToken *token)
{
    static const char *const prefixes[] = { "__shfl",  "__ballot", "__any",        "__all",      "__uni",
                                            "__match", "__reduce", "__activemask", "__syncwarp", NULL };

    for (const char *const *prefix = prefixes; *prefix; prefix++) {
        if (g_str_has_prefix(token->text, *prefix))
            return true;
    }
    return token_is_among(token, "volatile asm __asm__ warpSize");
}

static bool
read_function(const SyntaxNode *function, GPtrArray *sites, GError **error)
{
    SourceSpan text = node_extent(function);

    unsigned n_before = sites->len;

    for (const SourceToken *token = text.first; token && token <= text.last; token++) {
        if (depends_on_warps(token))
            return refuse_at(error, token, "%s may depend on which threads form a warp", token->text);
        if (token_is_among(token, "if ifdef ifndef") &&
            (token->directive != NULL || token_is(token + 1, "constexpr")))
            return refuse_at(error, token,
                             "a branch that this build leaves out may depend on the order of the threads");
        if (token_is(token, "threadIdx"))
            g_ptr_array_add(sites, (SourceToken *) token);
    }
    if (sites->len == n_before || other_caller(function) == NULL)
        return true;
    return refuse_at(error, sites->pdata[n_before], "%s reads threadIdx, and other kernels may call it",
                     function->name);
}

/* Libraries such as CUB and cooperative groups read threadIdx themselves. */
static bool
check_node(const SyntaxNode *node, GError **error)
{
    if (node->kind == CXCursor_DeclRefExpr && g_str_equal(node->name, "threadIdx") &&
        !token_is(node->token, "threadIdx"))
        return refuse_at(error, node->token, "threadIdx is read inside a macro here");
    if (node->kind != CXCursor_CallExpr || node->declaration != NULL)
        return true;

    const char *library = call_namespace(node);
    bool only_waits =
        g_strv_contains((const char *[]){ "sync", "this_thread_block", "thread_block", NULL }, node->name);

    return *library == '\0' || g_str_equal(library, "std") || only_waits ||
           refuse_at(error, node->token, "%s::%s may depend on the order of the threads", library,
                     node->name);
}

/* A block of another shape keeps its order, so the function is right for every launch. */
static char *
write_function(const char *name, Dim3 block, unsigned columns)
{
    unsigned rows = block.x * block.y * block.z / columns;
    GString *code = g_string_new(NULL);

    g_string_printf(
        code,
        "// Gives neighbouring threads the work of a column in place of a row.\n" DEVICE_FUNCTION
        " uint3 %s() {\n"
        "\tif (blockDim.x != %u || blockDim.y != %u || blockDim.z != %u)\n\t\treturn threadIdx;\n",
        name, block.x, block.y, block.z);
    if (block.x == columns && block.y == columns && block.z == 1)
        g_string_append(code, "\treturn make_uint3(threadIdx.y, threadIdx.x, 0);\n}");
    else if (block.y == 1 && block.z == 1)
        g_string_append_printf(code,
                               "\treturn make_uint3(threadIdx.x %% %u * %u + threadIdx.x / %u, 0, 0);\n}",
                               rows, columns, rows);
    else
        g_string_append_printf(code,
                               "\tunsigned own = (threadIdx.z * %u + threadIdx.y) * %u + threadIdx.x, t = "
                               "own %% %u * %u + own / %u;\n"
                               "\treturn make_uint3(t %% %u, t / %u %% %u, t / %u);\n}",
                               block.y, block.x, rows, columns, rows, block.x, block.x, block.y,
                               block.x * block.y);
    return g_string_free(code, FALSE);
}

bool
rewrite_thread_order(const KernelSyntax *syntax, Dim3 block, unsigned columns, TextEdits *edits,
                     GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    const char *name = unused_name(edits, "thread", "by_columns");
    g_autofree char *call = g_strconcat(name, "()", NULL), *function = write_function(name, block, columns);

    for (unsigned i = 0; i < syntax->nodes->len; i++) {
        const SyntaxNode *node = syntax->nodes->pdata[i];

        if (!(node == node->function ? read_function(node, sites, error) : check_node(node, error)))
            return false;
    }
    for (unsigned i = 0; i < sites->len; i++)
        edit_replace(edits, (SourceSpan){ sites->pdata[i], sites->pdata[i] }, call);
    return add_function(syntax, edits, sites, function, error);
}

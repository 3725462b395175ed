/* Finds an array in the source, with the struct around it and the arrays that must change with it. */
#include "fix/edit/rewrite.h"

#include <string.h>

static bool
declares(const SyntaxNode *node, const Array *array)
{
    const char *own_name = array->name + strlen(array->name);

    while (own_name > array->name && own_name[-1] != '.' && own_name[-1] != '>' && own_name[-1] != ':')
        own_name--;
    if (node->references == NULL || !g_str_equal(node->name, own_name))
        return false;
    if (array->storage == STORAGE_POINTER)
        return node->kind == CXCursor_VarDecl && node->type.category == CATEGORY_POINTER &&
               node->initializer != NULL;
    if (array->storage == STORAGE_MEMBER ? node->kind != CXCursor_FieldDecl : !node->is_shared)
        return false;
    return node->is_extern || node->type.size_bytes == array->size_bytes;
}

bool
find_array_declaration(Rewrite *rewrite)
{
    const Array *array = rewrite->change->before;
    const SourceToken *kernel = rewrite->syntax->kernel->token;

    for (unsigned i = 0; i < rewrite->syntax->nodes->len; i++) {
        const SyntaxNode *node = rewrite->syntax->nodes->pdata[i];

        if (!declares(node, array) || (rewrite->declaration != NULL && node->is_extern))
            continue;
        if (rewrite->declaration != NULL && rewrite->declaration->token != node->token)
            return refuse_at(rewrite->error, node->token, "the kernel has two arrays called %s", array->name);
        /* Each instance of a template declares it again. */
        g_ptr_array_add(rewrite->twins, (SyntaxNode *) node);
        rewrite->declaration = rewrite->twins->pdata[0];
    }

    const SyntaxNode *found = rewrite->declaration;
    const GPtrArray *cute = mentions_of(rewrite->syntax->source, "make_smem_ptr");

    if (found == NULL && cute->len > 0)
        return refuse_cute(rewrite->error, cute->pdata[0], array->name, rewrite->change->fix->code.cute);
    if (found == NULL)
        return refuse_at(rewrite->error, kernel,
                         "%s is not one whole array that the kernel's own source declares", array->name);
    rewrite->row_bytes = found->target.row_bytes;
    rewrite->is_dynamic = found->is_extern || array->storage == STORAGE_POINTER;
    if ((rewrite->row_bytes != 0 &&
         rewrite->row_bytes != array->shape[array->rank - 1] * array->element_bytes) ||
        array->mapping != NULL || array->element_bytes == 0)
        return refuse_at(rewrite->error, found->token,
                         "%s is declared with another shape or layout than the fix has for it", array->name);
    return true;
}

/* The variable that a member's path starts with. */
static const SyntaxNode *
owner_of(const Rewrite *rewrite)
{
    size_t length = strcspn(rewrite->name, ".-[");

    for (unsigned i = 0; i < rewrite->syntax->nodes->len; i++) {
        const SyntaxNode *node = rewrite->syntax->nodes->pdata[i];

        if (node->kind == CXCursor_VarDecl && strlen(node->name) == length &&
            g_str_has_prefix(rewrite->name, node->name))
            return node;
    }
    return NULL;
}

static const SourceToken *
struct_name_of(const SyntaxNode *node)
{
    return node->type.struct_name != NULL ? node->type.struct_name : node->target.struct_name;
}

/* Whether the struct's name stands in the code after a `sizeof`. */
static bool
has_size_taken(const UserSource *source, const SourceToken *name)
{
    const GPtrArray *mentions = mentions_of(source, name->text);

    for (unsigned i = 0; i < mentions->len; i++) {
        const SourceToken *group = token_group(mentions->pdata[i]);

        if (token_is(group, "(") && token_is(group - 1, "sizeof"))
            return true;
    }
    return false;
}

bool
check_struct(Rewrite *rewrite)
{
    const SyntaxNode *owner = owner_of(rewrite);
    const SourceToken *type = owner != NULL ? struct_name_of(owner) : NULL;
    g_autoptr(GPtrArray) externs = find_extern_arrays(rewrite->syntax);

    if (type == NULL)
        return refuse_at(rewrite->error, rewrite->declaration->token,
                         "the struct that holds %s is not the kernel's own", rewrite->name);
    for (unsigned i = 0; i < rewrite->syntax->nodes->len; i++) {
        const SyntaxNode *node = rewrite->syntax->nodes->pdata[i], *parent = node->parent;
        bool is_converted = parent && (node_is_cast(parent) || node_is_wrapper(parent)) &&
                            struct_name_of(parent) != type && parent->type.size_bytes != 0;

        if (struct_name_of(node) == type &&
            (is_converted || (node->kind == CXCursor_ParmDecl && parent == rewrite->syntax->kernel) ||
             (node->kind == CXCursor_VarDecl && !node->function && !node->is_shared)))
            return refuse_at(rewrite->error, node->token,
                             "the struct that holds %s is cast here, or lies in other memory too",
                             rewrite->name);
    }
    rewrite->in_dynamic_struct = !owner->is_shared || owner->is_extern;
    if (!rewrite->in_dynamic_struct || rewrite->change->fix->bytes_added <= 0)
        return true;
    for (unsigned i = 0; i < externs->len; i++) {
        const SyntaxNode *buffer = externs->pdata[i];

        if (buffer != owner && (buffer->references->len > 1 || externs->len > 1))
            return refuse_at(rewrite->error, buffer->token,
                             "the struct that holds %s cannot grow, since more lies in this buffer",
                             rewrite->name);
    }
    if (launches_anything(rewrite->syntax->source) && !has_size_taken(rewrite->syntax->source, type))
        return refuse_at(rewrite->error, owner->token,
                         "the struct that holds %s would grow, and no launch asks for its sizeof",
                         rewrite->name);
    add_note(rewrite->notes, "%s grows, so its launches must ask for its sizeof.", type->text);
    return true;
}

/* Whether both arrays reach code that indexes them, or that has the length of their rows. */
static bool
share_code(const ArrayUses *a, const ArrayUses *b)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);

    for (unsigned i = 0; i < a->all->len; i++) {
        const ArrayUse *use = a->all->pdata[i];

        if (use->kind == USE_VALUE && (use->moves_on || use->node->target.rank > 0))
            g_hash_table_add(nodes, (SyntaxNode *) use->node);
    }
    for (unsigned i = 0; i < b->all->len; i++) {
        if (g_hash_table_contains(nodes, ((const ArrayUse *) b->all->pdata[i])->node))
            return true;
    }
    return false;
}

/* Two buffers that take turns, or that one function loads, can only change together. */
static void
find_twins(const Rewrite *rewrite, const ArrayUses *uses, UseQuery query)
{
    const SyntaxNode *own = rewrite->declaration;
    g_autoptr(GPtrArray) one = g_ptr_array_new();

    query.declarations = one;
    for (unsigned i = 0; i < rewrite->syntax->nodes->len; i++) {
        SyntaxNode *node = rewrite->syntax->nodes->pdata[i];

        if (node->token == own->token || !node->is_shared || node->is_extern ||
            node->type.rank != own->type.rank || node->type.row_bytes != own->type.row_bytes ||
            node->type.alignment_bytes != own->type.alignment_bytes ||
            (node->type.size_bytes != own->type.size_bytes && rewrite->change->fix->array->mapping != NULL))
            continue;
        g_ptr_array_set_size(one, 0);
        g_ptr_array_add(one, node);

        g_autoptr(ArrayUses) other = array_uses_new(&query, NULL);

        if (other != NULL && share_code(uses, other))
            g_ptr_array_add(rewrite->twins, node);
    }
}

ArrayUses *
follow_array(const Rewrite *rewrite, UseQuery query)
{
    g_autoptr(ArrayUses) uses = array_uses_new(&query, rewrite->error);
    unsigned n_instances = rewrite->twins->len;

    if (uses == NULL || rewrite->is_dynamic || !rewrite->declaration->is_shared ||
        g_hash_table_size(uses->shared_code) == 0)
        return g_steal_pointer(&uses);
    find_twins(rewrite, uses, query);
    for (unsigned i = n_instances; i < rewrite->twins->len; i++)
        add_note(rewrite->notes, "%s gets the layout of %s, because the same code works on both.",
                 ((const SyntaxNode *) rewrite->twins->pdata[i])->name, rewrite->name);
    return array_uses_new(&query, rewrite->error);
}

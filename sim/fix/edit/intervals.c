#include "fix/edit/intervals.h"

#include <string.h>

enum {
    MAX_INTERVAL_DEPTH = 200,
};

Intervals *
intervals_new(Dim3 block)
{
    return g_memdup2(&(Intervals){ block, g_hash_table_new_full(NULL, NULL, NULL, g_free) },
                     sizeof(Intervals));
}

void
intervals_free(Intervals *intervals)
{
    g_hash_table_unref(intervals->known);
    g_free(intervals);
}

/* An interval that was worked out from `a` and `b`. */
static Interval
derived(int64_t low, int64_t high, Interval a, Interval b)
{
    return (Interval){ CLAMP(low, -UNBOUNDED, UNBOUNDED), CLAMP(high, -UNBOUNDED, UNBOUNDED),
                       a.needs_block_shape || b.needs_block_shape };
}

Interval
interval_sum(Interval a, Interval b)
{
    return derived(MIN(a.low, b.low) == -UNBOUNDED ? -UNBOUNDED : a.low + b.low,
                   MAX(a.high, b.high) == UNBOUNDED ? UNBOUNDED : a.high + b.high, a, b);
}

Interval
interval_union(Interval a, Interval b)
{
    return derived(MIN(a.low, b.low), MAX(a.high, b.high), a, b);
}

Interval
interval_scaled(Interval interval, int64_t factor)
{
    int64_t one = interval.low * factor, other = interval.high * factor;

    return derived(MIN(one, other), MAX(one, other), interval, interval);
}

static Interval
product(Interval a, Interval b)
{
    Interval result = interval_union(interval_scaled(a, b.low), interval_scaled(a, b.high));

    return derived(result.low, result.high, a, b);
}

static Interval
of_operation(const char *symbol, Interval a, Interval b)
{
    bool is_shift = g_str_equal(symbol, "<<") || g_str_equal(symbol, ">>");

    if (is_shift && (b.low < 0 || b.high > 30))
        return any_value;
    if (is_shift)
        return of_operation(*symbol == '<' ? "*" : "/", a, derived(1 << b.low, 1 << b.high, b, b));
    switch (strlen(symbol) == 1 ? *symbol : '\0') {
    case '+':
        return interval_sum(a, b);
    case '-':
        return interval_sum(a, interval_scaled(b, -1));
    case '*':
        return product(a, b);
    case '/':
        return a.low < 0 || b.low <= 0
                   ? any_value
                   : derived(a.low / b.high, a.high == UNBOUNDED ? UNBOUNDED : a.high / b.low, a, b);
    case '%':
        if (a.low >= 0 && a.high < b.low - 1)
            return derived(a.low, a.high, a, b);
        return b.low <= 0 || b.high == UNBOUNDED ? any_value
                                                 : derived(a.low < 0 ? 1 - b.high : 0, b.high - 1, b, b);
    case '&':
        return b.low >= 0 && (a.low < 0 || b.high <= a.high) ? derived(0, b.high, b, b)
               : a.low >= 0                                  ? derived(0, a.high, a, a)
                                                             : any_value;
    case '|':
    case '^':
        return a.low < 0 || b.low < 0 ? any_value
                                      : derived(0, (INT64_C(1) << g_bit_storage(a.high | b.high)) - 1, a, b);
    default:
        return any_value;
    }
}

static Interval
of_builtin(const Intervals *intervals, const SyntaxNode *member)
{
    const char *variable = member->child != NULL ? node_unwrapped(member->child)->name : "";
    int64_t size = *member->name == 'x'   ? intervals->block.x
                   : *member->name == 'y' ? intervals->block.y
                                          : intervals->block.z;

    if (g_str_equal(variable, "threadIdx") && size > 0)
        return (Interval){ 0, size - 1, true };
    if (g_str_equal(variable, "blockDim") && size > 0)
        return (Interval){ size, size, true };
    return g_str_has_suffix(variable, "Idx") ? (Interval){ 0, UNBOUNDED } : any_value;
}

static bool
is_same_value(const SyntaxNode *a, const SyntaxNode *b)
{
    a = node_unwrapped(a);
    b = node_unwrapped(b);
    if (a->kind != b->kind || a->declaration != b->declaration || a->name != b->name)
        return false;
    return a->kind == CXCursor_DeclRefExpr ||
           (a->kind == CXCursor_MemberRefExpr && a->child && b->child && is_same_value(a->child, b->child));
}

/* Lowers the value's bound by a condition such as `i < n`, `i + step <= n` or `i < n && j < m`. */
static Interval
under_condition(Intervals *intervals, const SyntaxNode *value, Interval interval, const SyntaxNode *condition)
{
    condition = node_unwrapped(condition);

    const char *symbol = node_operator(condition);

    if (g_str_equal(symbol, "&&"))
        return under_condition(intervals, value,
                               under_condition(intervals, value, interval, condition->child),
                               condition->child->next);
    if (!g_str_equal(symbol, "<") && !g_str_equal(symbol, "<="))
        return interval;

    const SyntaxNode *left = node_unwrapped(condition->child);
    int64_t added = 0;

    if (left->kind == CXCursor_BinaryOperator && node_has_operator(left, "+") &&
        node_constant(left->child->next, &added))
        left = left->child;
    if (!is_same_value(left, value))
        return interval;

    Interval bound = interval_of(intervals, condition->child->next);
    int64_t high = bound.high - added - (symbol[1] == '\0');

    if (bound.high == UNBOUNDED || high > interval.high || high < interval.low)
        return interval;
    return (Interval){ interval.low, high, bound.needs_block_shape };
}

/* The conditions of the `if` and `for` statements around a value hold for it. */
static Interval
under_guards(Intervals *intervals, const SyntaxNode *value, Interval interval)
{
    for (const SyntaxNode *inner = value, *outer; (outer = inner->parent) != NULL; inner = outer) {
        if ((outer->kind == CXCursor_IfStmt || outer->kind == CXCursor_ConditionalOperator) &&
            inner == node_child(outer, 1))
            interval = under_condition(intervals, value, interval, outer->child);
        if (outer->kind == CXCursor_ForStmt && inner == node_child(outer, 3))
            interval = under_condition(intervals, value, interval, outer->child->next);
    }
    return interval;
}

/* How much a write to a variable adds to it, if it is the last clause of a `for`. */
static Interval
loop_step(Intervals *intervals, const SyntaxNode *reference)
{
    const SyntaxNode *write = node_user(reference);

    if (!write || !write->parent || write->parent->kind != CXCursor_ForStmt ||
        write != node_child(write->parent, 2))
        return any_value;
    if (node_has_operator(write, "+="))
        return interval_of(intervals, write->child->next);

    SourceSpan text = node_extent(write);

    return token_is(text.first, "++") || token_is(text.last, "++") ? (Interval){ 1, 1 } : any_value;
}

static Interval
of_parameter(Intervals *intervals, const SyntaxNode *parameter)
{
    const GPtrArray *calls = parameter->parent ? parameter->parent->references : NULL;
    Interval all = any_value;

    for (unsigned i = 0; calls != NULL && i < calls->len; i++) {
        const SyntaxNode *argument = call_argument(calls->pdata[i], parameter_index(parameter));
        Interval one = argument != NULL ? interval_of(intervals, argument) : any_value;

        all = i == 0 ? one : interval_union(all, one);
    }
    return all;
}

static Interval
of_variable(Intervals *intervals, const SyntaxNode *reference)
{
    const SyntaxNode *variable = reference->declaration;
    Interval first = variable->kind == CXCursor_ParmDecl ? of_parameter(intervals, variable)
                     : variable->initializer && variable->function
                         ? interval_of(intervals, variable->initializer)
                         : any_value;
    Interval step = { 0 };

    for (unsigned i = 0; i < variable->references->len; i++) {
        if (reference_reads(variable->references->pdata[i]))
            continue;
        step = step.high == 0 ? loop_step(intervals, variable->references->pdata[i]) : any_value;
        if (step.low <= 0)
            return any_value;
    }

    Interval all =
        under_guards(intervals, reference, step.high == 0 ? first : (Interval){ first.low, UNBOUNDED });

    if (step.low > 0 && step.low == step.high && first.low == first.high && all.high < UNBOUNDED)
        all = derived(all.low, all.high - (all.high - all.low) % step.low, all, interval_union(first, step));
    return all;
}

static Interval
work_out(Intervals *intervals, const SyntaxNode *node)
{
    const SyntaxNode *second = node_child(node, 1);
    int64_t value;

    if (node_constant(node, &value))
        return (Interval){ value, value };
    if (node->type.category != CATEGORY_INTEGER)
        return any_value;
    if (node->kind == CXCursor_DeclRefExpr && node->declaration != NULL)
        return of_variable(intervals, node);
    if (node->kind == CXCursor_DeclRefExpr && g_str_equal(node->name, "warpSize"))
        return (Interval){ WARP_LANES, WARP_LANES };
    if (node->kind == CXCursor_MemberRefExpr && node->declaration == NULL)
        return under_guards(intervals, node, of_builtin(intervals, node));
    if (node->kind == CXCursor_ConditionalOperator && second != NULL && second->next != NULL)
        return interval_union(interval_of(intervals, second), interval_of(intervals, second->next));
    if (node->kind == CXCursor_BinaryOperator && second != NULL)
        return of_operation(node_operator(node), interval_of(intervals, node->child),
                            interval_of(intervals, second));
    return any_value;
}

Interval
interval_of(Intervals *intervals, const SyntaxNode *node)
{
    node = node_unwrapped(node);

    Interval *known = g_hash_table_lookup(intervals->known, node);

    if (known != NULL || intervals->depth == MAX_INTERVAL_DEPTH)
        return known != NULL ? *known : any_value;
    /* A value that depends on itself finds this entry. */
    g_hash_table_insert(intervals->known, (SyntaxNode *) node,
                        known = g_memdup2(&any_value, sizeof any_value));
    intervals->depth++;
    *known = work_out(intervals, node);
    intervals->depth--;
    return *known;
}

#include "random_programs.h"

enum {
    N_VARIABLES = 6,
    N_STATEMENTS = 5,
};

typedef struct {
    GRand *chance;
    GString *text;
    bool linear;
    unsigned n_loops;     /* that are open; their counters are i0, i1, ... */
    unsigned n_variables; /* v0, v1, ... */
    unsigned first_written;
} Writer;

#define PICK(w, ...)                                                                                         \
    ((const char *const[]){                                                                                  \
        __VA_ARGS__ })[below(w, sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(char *))]

static unsigned
below(Writer *w, unsigned n)
{
    return g_rand_int_range(w->chance, 0, (int) n);
}

static const char *
pick_type(Writer *w)
{
    if (w->linear && below(w, 6) != 0)
        return PICK(w, "int", "int", "unsigned", "long long");
    return PICK(w, "int", "unsigned", "signed char", "unsigned char", "short", "uint16_t", "long long",
                "size_t", "bool");
}

static const char *
pick_constant(Writer *w)
{
    if (w->linear || below(w, 2) == 0)
        return PICK(w, "1", "2", "3", "4", "5", "7", "8", "16", "31", "32", "40", "100", "6u", "(-3)",
                    "(-8)");
    return PICK(w, "0", "255", "0x7fffffff", "0x80000000", "2147483648", "4294967295u", "037", "1ull",
                "(-1L)", "0xffffffffffffffff", "'a'", "65536", "sizeof(short)", "9223372036854775807");
}

static void
write_leaf(Writer *w)
{
    unsigned kind = below(w, 8);

    if (kind < 2 && w->n_loops > 0)
        g_string_append_printf(w->text, "i%u", below(w, w->n_loops));
    else if (kind < 4 && w->n_variables > 0)
        g_string_append_printf(w->text, "v%u", below(w, w->n_variables));
    else if (kind < 7)
        g_string_append(w->text,
                        PICK(w, "threadIdx.x", "threadIdx.y", "tid", "warp", "blockIdx.x", "(int) blockIdx.x",
                             "blockIdx.y", "blockIdx.z", "blockDim.x", "gridDim.y"));
    else
        g_string_append(w->text, pick_constant(w));
}

static void write_pattern(Writer *w, const char *pattern, unsigned depth);

static void
write_expression(Writer *w, unsigned depth)
{
    if (depth == 0 || below(w, 6) == 0)
        write_leaf(w);
    else if (w->linear)
        write_pattern(w,
                      PICK(w, "(E + E)", "(E + E)", "(E - E)", "(E * K)", "(K * E + E)", "(E / D)", "(E % D)",
                           "(E >> 2)", "(E << 3)", "(E & K)", "(E & ~7)", "(E ^ K)", "(E | K)", "min(E, E)",
                           "max(E, K)", "(C ? E : E)", "(T) (E)", "(E * E)", "(- E)"),
                      depth - 1);
    else /* without brackets, so that precedence is tested too */
        write_pattern(w,
                      PICK(w, "E + E", "E - E", "E * E", "E / D", "E % D", "E & E", "E | E", "E ^ E", "E < E",
                           "E >= E", "E == E", "E != E", "E <= E", "E > E", "E && E", "E || E", "(E ? E : E)",
                           "(T) E", "- E", "~E", "!E", "+ E", "(E)", "(E, E)", "((E) << ((E) & 15))",
                           "((E) >> ((E) & 31))", "E / (((E) & 7) + 1)", "E % (((E) & 63) - 70)", "min(E, E)",
                           "max(E, E)", "table[(E) & 3]"),
                      depth - 1);
}

/* E is an expression, C a condition, K a constant, D a divisor, T a type and V a variable to change. */
static void
write_pattern(Writer *w, const char *pattern, unsigned depth)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == 'E')
            write_expression(w, depth);
        else if (*pattern == 'C')
            write_pattern(w,
                          PICK(w, "(E) < (E)", "(E) <= K", "(E) > K", "(E) >= (E)", "(E) == K", "(E) != (E)",
                               "(E) % D == 0", "(E) & 1"),
                          depth);
        else if (*pattern == 'K')
            g_string_append(w->text, pick_constant(w));
        else if (*pattern == 'D')
            g_string_append(w->text, PICK(w, "2", "3", "4", "5", "8", "32", "7u", "(-3)", "1000", "6ull"));
        else if (*pattern == 'T')
            g_string_append(w->text, pick_type(w));
        else if (*pattern == 'V')
            g_string_append_printf(w->text, "v%u",
                                   w->first_written + below(w, w->n_variables - w->first_written));
        else
            g_string_append_c(w->text, *pattern);
    }
}

static void
write_declaration(Writer *w)
{
    g_string_append_printf(w->text, "%s v%u = ", pick_type(w), w->n_variables);
    write_pattern(w, "(E);\n", 2);
    w->n_variables++;
}

static void write_statements(Writer *w, unsigned depth);

/* Half of the bodies change only a variable of their own, which leaves their steps independent. */
static void
write_loop(Writer *w, unsigned depth)
{
    unsigned n = w->n_loops, n_variables = w->n_variables, first_written = w->first_written;
    const char *header =
        PICK(w, "for (int @ = 0; @ < 12; @++)", "for (int @ = tid; @ < 90; @ += 24)",
             "for (unsigned @ = 9; @ < 10; --@)", "for (int @ = 0; @ <= blockIdx.x; @ = @ + 2)",
             "for (unsigned char @ = 250; @ != 4; @ += 2)", "for (int @ = 16; @ > 0; @ >>= 1)",
             "for (long long @ = (E) % 5; @ * 3 < 20 && (C); @ -= -3)",
             "for (int @ = blockIdx.x * 32 + tid; @ < 300; @ += 140)", "int @ = 0; while (@++ < 3)",
             "int @ = 0; do");
    g_auto(GStrv) parts = g_strsplit(header, "@", -1);
    g_autofree char *counter = g_strdup_printf("i%u", n);
    g_autofree char *pattern = g_strjoinv(counter, parts);

    g_string_append_printf(w->text, "{ ENTER(%u) ", n);
    write_pattern(w, pattern, 1);
    g_string_append_printf(w->text, " { STEP(%u)\n", n);
    w->n_loops++;
    w->first_written = below(w, 2) == 0 ? n_variables : first_written;
    write_declaration(w);
    write_statements(w, depth);
    g_string_append_printf(
        w->text, g_str_has_suffix(header, "do") ? "} while (++i%u < 3); }\n" : "} /* i%u */ }\n", n);
    w->n_loops--;
    w->n_variables = n_variables;
    w->first_written = first_written;
}

static void
write_branches(Writer *w, unsigned depth, const char *opening, const char *between)
{
    write_pattern(w, opening, 2);
    write_statements(w, depth);
    write_pattern(w, between, 2);
    write_statements(w, depth);
    g_string_append(w->text, "}\n");
}

static void
write_statement(Writer *w, unsigned depth)
{
    unsigned kind = below(w, depth > 0 ? 12 : 7);

    if (kind < 4) {
        g_string_append(w->text, "AT((");
        write_pattern(w, w->linear && kind > 0 ? "tid + (C)" : "E", w->linear ? 2 : 4);
        g_string_append(w->text, "));\n");
    } else if (kind < 6) {
        write_pattern(w,
                      PICK(w, "V = (E);\n", "V += (E);\n", "V -= (E);\n", "V *= (E);\n", "V ^= (E);\n",
                           "V |= (E);\n", "V &= (E);\n", "V /= D;\n", "V %= D;\n", "V <<= 2;\n", "V >>= 1;\n",
                           "++V;\n", "V++;\n"),
                      2);
    } else if (kind == 6) {
        write_pattern(w,
                      w->n_loops > 0
                          ? PICK(w, "if (C) continue;\n", "if (C) continue;\n", "if (C) break;\n", ";\n")
                          : PICK(w, "if (C) return;\n", ";\n"),
                      2);
    } else if (kind < 9) {
        write_branches(w, depth - 1, "if (C) {\n", PICK(w, "} else {\n", "} else if (C) {\n"));
    } else if (kind == 9 && !w->linear) {
        write_branches(w, depth - 1, "switch ((E) & 3) { case 1: ;\n",
                       PICK(w, "break; case 2: case 0: ;\n", "default: ;\n"));
    } else {
        write_loop(w, depth - 1);
    }
}

static void
write_statements(Writer *w, unsigned depth)
{
    for (unsigned n = 1 + below(w, 2); n > 0; n--)
        write_statement(w, depth);
}

RandomProgram
random_program(uint32_t seed, bool linear)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
    Writer w = { .chance = chance,
                 .text = g_string_new("const int table[] = { 3, -1, 70000, 8 };\n"),
                 .linear = linear };
    RandomProgram program = { .grid = { 1, 1, 1 }, .block = { 1, 1, 1 } };

    program.grid.x += below(&w, linear ? 14 : 2);
    program.grid.y += below(&w, linear ? 4 : 2);
    program.grid.z += below(&w, 4) == 0;
    program.block.x += below(&w, 32);
    program.block.y += below(&w, 2);
    while (w.n_variables < N_VARIABLES)
        write_declaration(&w);
    for (unsigned i = 0; i < N_STATEMENTS; i++)
        write_statement(&w, linear ? 2 + (i == 0) : 2);
    program.body = g_string_free(w.text, FALSE);
    return program;
}

char *
random_program_layout(const RandomProgram *program)
{
    return g_strdup_printf("#define AT(index) load(s[(unsigned long long) (index) %% 251])\n"
                           "#define ENTER(depth)\n"
                           "#define STEP(depth)\n"
                           "__shared__ int s[251]; grid(%u, %u, %u); block(%u, %u);\n%s",
                           program->grid.x, program->grid.y, program->grid.z, program->block.x,
                           program->block.y, program->body);
}

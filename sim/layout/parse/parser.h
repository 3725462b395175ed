/* What the parts of the parser share. It descends recursively and types each node as it builds it. */
#pragma once

#include "layout/parse/lexer.h"
#include "layout/program.h"

/* An expression. For a place (an lvalue), the node gives its address and `type` is what lies there. */
typedef struct {
    Node *node;
    const Type *type;
    const Token *token;
    bool is_place;
    bool is_const;
} Expression;

/* A function or a lambda, kept as tokens and parsed again at each call. */
typedef struct FunctionDefinition FunctionDefinition;
struct FunctionDefinition {
    const Token *name;
    const Token *template_parameters; /* after "<", or NULL */
    const Token *result;              /* where its type starts; NULL for a lambda */
    const Token *parameters;          /* after "(" */
    const Token *body;                /* its "{" */
    unsigned least_arguments, most_arguments;
    bool is_kernel;
    Scope *scope;
    const FunctionDefinition *overloads; /* the earlier ones of its name */
};

typedef enum {
    SYMBOL_VALUE,
    SYMBOL_FUNCTION,
    SYMBOL_TYPE,
    SYMBOL_SKIPPED, /* its declaration could not be read */
} SymbolKind;

typedef struct {
    SymbolKind kind;
    Expression operand;
    bool is_reference;
    bool through_pointer; /* `operand` is the variable that holds the reference's address */
    const Type *type;
    const FunctionDefinition *definition;
    const char *problem; /* why it was skipped */
} Symbol;

struct Scope {
    Scope *parent;
    GHashTable *symbols;
};

/* The function whose body is being parsed. */
typedef struct Frame Frame;
struct Frame {
    const Frame *caller;
    const FunctionDefinition *definition;
    const Type *type;
    bool returns_reference;
    Variable *result;             /* made by the first `return` of a value */
    unsigned n_loops, n_switches; /* that are open */
    unsigned n_continues;         /* read so far */
};

typedef struct {
    Unit *unit;
    ParsedLayout *program;
    const Token *token, *end;
    bool half_shift; /* the first ">" of the current ">>" has been read */
    bool in_template_arguments;
    bool in_directive; /* where every integer is 64 bits wide */
    unsigned depth;
    size_t n_tokens_read;
    Scope *scope, *file_scope;
    Frame *frame;
    GPtrArray *tables;            /* those of the scopes, to free */
    GPtrArray *kernels;           /* FunctionDefinition */
    GPtrArray *functions;         /* the other FunctionDefinitions */
    GHashTable *called;           /* the name tokens of those that were inlined */
    GHashTable *named_types;      /* the built-in ones, once looked up */
    GHashTable *data_names;       /* undeclared names, to the token of their first use */
    GHashTable *array_names;      /* of shared arrays, to their Variable */
    GHashTable *overridden;       /* the names that -D sets, to the token of their first declaration */
    GHashTable *kernel_overrides; /* those that are kernel parameters; -D then sets nothing else */
    uint64_t table_bytes;         /* of all constant initialisers */
    uint64_t shared_bytes;        /* of all arrays */
    const Token *block_set_at, *grid_set_at;
    bool launched;
    bool has_kernel;       /* the text holds __global__ */
    unsigned n_namespaces; /* that are open */
    Token *wanted_kernel;  /* the name in --kernel, followed by the rest of it; or NULL */
    unsigned n_global_buffers;
    unsigned n_hints;
    unsigned n_rand_calls;
    const Token *statement_start;
} Parser;

/* parser.c: the cursor and the scopes. */

void parser_fail(Parser *p, const Token *at, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* After an error the parser is always at the end. */
const Token *peek(const Parser *p, unsigned ahead);
const Token *take(Parser *p);
bool at_end(const Parser *p);
bool next_is(const Parser *p, const char *text);
bool take_if(Parser *p, const char *text);
void expect(Parser *p, const char *text);
void fail_expected(Parser *p, const char *what);
/* Adjacent string literals, joined. */
const char *expect_string(Parser *p);
/* The token after the bracket that closes the one at `open`. */
const Token *after_brackets(Parser *p, const Token *open);
/* The token after the ">" that closes the "<" at `open`, or NULL if this is no template argument list. */
const Token *after_angles(Parser *p, const Token *open);
void expect_closing_angle(Parser *p);
/* Pair each successful call with leave(). */
bool enter(Parser *p);
void leave(Parser *p);

/* Where the parser stands, so that it can try something and go back. */
typedef struct {
    const Token *token;
    Scope *scope;
    Frame *frame;
    unsigned depth;
    bool half_shift, in_template_arguments, had_failed;
} Checkpoint;

Checkpoint parser_checkpoint(const Parser *p);
void parser_return_to(Parser *p, Checkpoint checkpoint);
/* If there has been an error since, and it is not final: clears it, goes back, and returns its message. */
const char *parser_recover(Parser *p, Checkpoint checkpoint);

void open_scope(Parser *p, Scope *parent);
Symbol *find_symbol(const Parser *p, const char *name);
void declare_symbol(Parser *p, const Token *name, Symbol symbol);
/* Replaces whatever the name meant in this scope. */
void set_symbol(Parser *p, const char *name, Symbol symbol);
/* Reads "a::b::c" and returns the token of its last part. `symbol` gets what it names, or NULL. */
const Token *take_qualified_name(Parser *p, const Symbol **symbol);
/* The name that `typed` may misspell, among those in scope and `more`: "; did you mean ...?" or "". */
const char *suggest_name(Parser *p, const char *typed, const char *const *more);

/* Reads a name, or the value that -D has put in its place. Returns the first token. */
const Token *take_overridable_name(Parser *p);
/* The name that such a token stands for. The result has no neighbours. */
const Token *as_written(Parser *p, const Token *name);
/* Whether a -D value starts here whose name is declared after all, as a loop's counter is. */
bool hides_override(const Parser *p);
/* For each declaration whose own value -D replaces; remarks if one name has several. */
void note_override(Parser *p, const Token *name);

/* nodes.c: building typed nodes. */

Node *new_node(Parser *p, NodeKind kind, const Type *type, const Token *token, Node *const *children,
               unsigned n_children);
#define node_of(p, kind, type, token, ...)                                                                   \
    new_node(p, kind, type, token, (Node *[]){ __VA_ARGS__ },                                                \
             sizeof((Node *[]){ __VA_ARGS__ }) / sizeof(Node *))

Node *new_constant(Parser *p, const Type *type, int64_t value, const Token *token);
/* Runs `parts`, which may be NULL, and gives a value that is not followed. */
Node *new_data(Parser *p, const Type *type, const Token *token, const char *why, const GPtrArray *parts);
Node *new_nothing(Parser *p, const Token *token);
Node *new_sequence(Parser *p, const Token *token, const GPtrArray *steps);
Node *new_conversion(Parser *p, Node *value, const Type *type);
Node *new_condition(Parser *p, Node *value);
Node *new_binary(Parser *p, Operator op, Node *left, Node *right, const Token *token);
Node *new_select(Parser *p, Node *condition, Node *chosen, Node *otherwise, const Token *token);
Node *new_offset(Parser *p, Node *pointer, Node *index, int64_t scale_bytes, const Token *token);
Node *new_store(Parser *p, Expression place, Node *value);
Node *new_declaration(Parser *p, Variable *variable);
Variable *new_variable(Parser *p, const Token *name, const Type *type);

/* Keeps a value so that it can be used twice. Returns the step that sets it. */
Node *new_temporary(Parser *p, Node *value, Variable **temporary);
Node *read_temporary(Parser *p, Variable *temporary);

Expression value_expression(Node *node);
Expression variable_place(Parser *p, Variable *variable, const Token *token);
Expression pointed_place(Parser *p, Node *pointer, const Token *token);
/* The part of a place that starts `offset_bytes` into it. */
Expression inner_place(Parser *p, Expression place, const Type *type, uint64_t offset_bytes);
/* Reads a place; an array becomes a pointer to its first element. */
Node *value_of(Parser *p, Expression operand);
/* The address of a place, as a pointer that the program may keep. */
Node *address_of(Parser *p, Expression place);
/* In C++, `c ? a : b` is a place if a and b are. Returns any other operand as it is. */
Expression choice_as_place(Parser *p, Expression operand);
/* The address of a place that is accessed at once, so that its subscripts are checked. */
Node *accessed_address(Expression place);
/* The node as a constant, if it needs no thread and no variable older than `first_variable`. */
Node *fold_constant(Parser *p, Node *node, unsigned first_variable);

/* expression.c */

Expression parse_expression(Parser *p);
Expression parse_assignment(Parser *p);
Node *parse_value(Parser *p);
/* `what` names it in the error: "an array's extent". */
Node *parse_constant(Parser *p, const char *what);
int64_t parse_constant_between(Parser *p, const char *what, int64_t least, int64_t most);
/* The Expressions up to `closer`, which is read too. */
GArray *parse_arguments(Parser *p, const char *closer);

/* literal.c */

Node *parse_number_literal(Parser *p, const Token *token);
Node *parse_character_literal(Parser *p, const Token *token);

/* primary.c */

Expression parse_postfix(Parser *p);
Expression cast_to(Parser *p, Expression operand, const Type *type, bool as_reference);
Expression new_update(Parser *p, Expression place, Operator op, Node *amount, const Token *token);
void refuse_constructor(Parser *p, const Type *type, const Token *at);
/* A record with these members, in a temporary. */
Expression new_record(Parser *p, const Type *type, const GArray *members, const Token *token);
/* A call of a function that the layout does not define. */
Node *new_undefined_call(Parser *p, const Token *name, const GArray *arguments);

/* type.c */

typedef struct {
    const Type *type;
    uint32_t alignment_bytes;
    bool is_typedef, is_shared, is_extern, is_static, is_const, is_volatile, is_device, is_parameter;
} Specifiers;

typedef struct {
    const Token *name; /* NULL when there is none */
    const Type *type;
    bool is_reference;
    bool is_overridden; /* -D has replaced the name */
    uint32_t alignment_bytes;
    const Token *open, *close; /* of the last extent */
} Declarator;

bool starts_type(Parser *p);
/* Also true for an unknown type that a name follows. */
bool starts_declaration(Parser *p);
Specifiers parse_specifiers(Parser *p);
Declarator parse_declarator(Parser *p, const Type *base);
/* Gives the declarator back a name that -D has replaced, if it `has_own_value` or hides a kernel parameter.
 */
void hide_override(Parser *p, Declarator *declarator, bool has_own_value);
Declarator parse_type_name(Parser *p);
/* Returns the alignment that they ask for, or 0. */
uint32_t parse_attributes(Parser *p);
/* The token after the attribute at `token`, or `token` if none starts there. */
const Token *after_attribute(Parser *p, const Token *token);
Type *new_auto_type(Parser *p);
/* Decides the `auto` or template parameter inside `pattern`. */
void deduce_type(const Type *pattern, const Type *actual);
/* Refuses a type whose size is not known. */
uint64_t size_of(Parser *p, const Type *type, const Token *at);

/* record.c */

const Type *parse_record(Parser *p);
const Type *parse_enum(Parser *p);

/* declaration.c */

/* Without the closing ";". -D does not set the counter that `starts_loop`. */
Node *parse_declaration(Parser *p, bool starts_loop);
/* Declares a name, gives it the value and appends the steps for that. `value` may be NULL. */
void declare_with_value(Parser *p, const Specifiers *specifiers, const Declarator *declarator,
                        const Expression *value, unsigned first_variable, GPtrArray *steps);
void declare_typedef(Parser *p, const Specifiers *specifiers, const Declarator *declarator);
/* Reads "{ ... }" into a temporary. */
Expression parse_braced_value(Parser *p, const Type *type);

/* shared_arrays.c */

void declare_shared(Parser *p, const Specifiers *specifiers, const Declarator *declarator);
void place_shared_arrays(Parser *p);

/* statement.c */

Node *parse_statement(Parser *p);
bool is_statement_keyword(const Token *token);
/* `parts` are the test, the body and the step. The variables from `first_variable` on are declared inside. */
Node *new_loop(Parser *p, const Token *keyword, Node *const *parts, unsigned first_variable);
/* The statements of a block whose "{" has been read, in the current scope. */
Node *parse_block_rest(Parser *p);

/* skip.c */

/* Calls `parse`. If that fails on a declaration that the layout may never need, passes over it. In host code,
 * any may go. */
Node *parse_or_skip(Parser *p, Node *(*parse)(Parser *p), bool is_host_code);
/* The token after the declaration or function that starts at `first`, or NULL. */
const Token *after_declaration(Parser *p, const Token *first);
void refuse_if_skipped(Parser *p, const Symbol *symbol, const Token *use);

/* function.c */

/* Reads a function's definition or prototype, if one starts here. */
bool accept_function(Parser *p);
void parse_lambda(Parser *p, const Token *name);
/* The name has been read. */
Expression parse_call(Parser *p, const Token *name, const FunctionDefinition *definition);
/* Reads "<...>", if it is there. */
GArray *parse_template_arguments(Parser *p);
/* These two give the parameters no values. `template_arguments` may be NULL. */
Node *inline_function(Parser *p, const FunctionDefinition *definition, GArray *template_arguments);
/* Declares the parameters, and leaves the parser at the start of the body. */
void enter_function(Parser *p, const FunctionDefinition *definition, GArray *template_arguments);
/* Remarks on the shared accesses and launches of functions that nothing calls. */
void remark_on_uncalled_functions(Parser *p);

/* kernel.c */

void read_kernel_option(Parser *p);
/* The template arguments in --kernel, or NULL. */
GArray *parse_option_arguments(Parser *p, const Token *at);
/* The layout's one __global__ function, or the one that the options name, run without arguments. */
Node *inline_kernel(Parser *p);

/* launch_shape.c */

/* The options win over what the text says. */
void apply_launch_options(Parser *p);
/* Reads block(...), grid(...) or dynamic_shared(...), if one starts here. */
bool accept_launch_setting(Parser *p);
/* Reads "<<<grid, block, bytes>>>". */
void parse_launch_shape(Parser *p);
/* Takes the constant parts of "<<<grid, block" that the layout has not set. True if it now has both. */
bool adopt_host_launch_shape(Parser *p);
/* A top-level `dim3 block` or `dim3 grid` sets the shape too. */
void adopt_launch_variable(Parser *p, const Variable *variable);

/* builtins.c */

/* Parses the call if the name, which has been read, is built in. */
bool accept_builtin(Parser *p, const Token *name, Expression *result);
/* "; did you mean ...?" or "". */
const char *suggest_builtin(Parser *p, const char *typed);
Node *new_data_shuffle(Parser *p, const Token *token);
Node *new_thread_name(Parser *p, ThreadName name, unsigned axis, const Token *token);

/* accesses.c */

/* Parses the call if the name, which has been read, is that of an access. */
bool accept_access(Parser *p, const Token *name, Expression *result);
bool is_access_name(const char *name);
const char *suggest_access(Parser *p, const char *typed);
/* An access to the bytes of `type` at the target: an element, a pointer or a shared address. */
Node *new_access(Parser *p, Expression target, const char *mnemonic, const Type *type);
/* Opaque bytes that are aligned to their size. */
const Type *type_of_width(Parser *p, unsigned width_bytes);
const char *matrix_mnemonic(Parser *p, bool stores, unsigned n_matrices, bool transposed);

/* The operands of a cp.async. */
typedef struct {
    Expression target;
    Node *global;
    bool bypasses; /* .cg */
    unsigned width_bytes;
    Node *source_bytes; /* how many of them are read, or NULL */
    Node *reads;        /* whether any are, or NULL */
} Copy;

Node *new_copy(Parser *p, Copy copy, const Token *at);
/* For an expression that is a whole statement. */
Node *drop_result(Node *statement);

/* library.c */

/* Reads the template arguments of wmma::fragment or cuda::aligned_size_t, if the name is one of them; else
 * NULL. */
const Type *accept_library_type(Parser *p, const Token *name);
/* For a function that the layout does not define; NULL unless it is one of those that library.c knows. */
Node *new_library_call(Parser *p, const Token *name, const GArray *arguments);

/* inline_ptx.c */

/* "asm" has been read. */
Node *parse_asm(Parser *p, const Token *keyword);

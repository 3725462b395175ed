/* The change of one array, while it is being written. */
#pragma once

#include "fix/edit/text_edits.h"
#include "fix/edit/uses.h"

#define DEVICE_FUNCTION "static __device__ __forceinline__"

/* What an array's size must become, whatever it is in a launch. */
typedef struct {
    Ratio ratio;
    uint32_t multiple_bytes;
    bool needs_alignment; /* to `multiple_bytes` */
} SizeChange;

static const SizeChange same_size = { { 1, 1 }, 1 };

/* What the changes of a kernel's arrays do to its dynamic shared memory. */
typedef struct {
    SizeChange last_piece;
    uint32_t added_bytes; /* by the other pieces */
    GHashTable *moves;    /* bytes, by the declaration of a piece */
    /* By static arrays and by members of a struct. No launch is edited for these. */
    int32_t added_elsewhere_bytes;
} BufferChange;

typedef struct {
    const ArrayChange *change;
    const char *name;
    const KernelSyntax *syntax;
    const SyntaxNode *declaration;
    /* The declaration, and those of the arrays that must change alike because they go through the same code.
     */
    GPtrArray *twins;
    const ArrayUses *uses;
    uint32_t element_bytes;
    uint32_t row_bytes;     /* as declared; 0 for a flat array */
    bool is_dynamic;        /* it is extern, or a piece of an extern array */
    bool in_dynamic_struct; /* it is a member of a struct that lies there */
    SizeChange size;        /* of a dynamic array; a static one's declaration is edited at once */
    TextEdits *edits;
    GPtrArray *edited; /* SyntaxNode */
    GPtrArray *notes;
    GError **error;
} Rewrite;

/* How far a rewrite has got. */
typedef struct {
    unsigned n_edits, n_edited, n_notes;
    SizeChange size;
} RewriteMark;

/* In rewrite.c. */

RewriteMark rewrite_mark(const Rewrite *rewrite);
/* Goes back to a mark, and forgets the error. */
void rewrite_undo(Rewrite *rewrite, RewriteMark mark);
/* Makes the next twin the declaration. False when that is the first again. */
bool rewrite_next_twin(Rewrite *rewrite);

/* Call it before editing an expression. Refuses code that other memory flows through too. */
bool rewrite_claim(Rewrite *rewrite, const SyntaxNode *node);
/* Refuses an edit to a macro's argument that the macro also uses for something else. */
bool rewrite_check_macros(const Rewrite *rewrite);
/* Refuses the use of an array that none of its kind can follow. */
bool rewrite_refuse_use(const Rewrite *rewrite, const ArrayUse *use);
/* The "[" of one of a declaration's dimensions. NULL if it is not written. */
const SourceToken *declared_dimension(const SyntaxNode *declaration, unsigned axis);
/* The "[" of the row length in the type of a declaration or cast. Refuses one that is needed and not written.
 */
bool find_row_length(Rewrite *rewrite, const ArrayUse *use, uint32_t row_bytes, const SourceToken **bracket);
/* Whether an unseen use declares the name in another branch of #if. */
bool unseen_is_declaration(const ArrayUse *use);
/* The last "]" of `name[..][..]`, if an unseen use is only that and keeps within `run_bytes`; else NULL. */
const SourceToken *unseen_element(const Rewrite *rewrite, const ArrayUse *use, uint32_t run_bytes);
/* Keeps the edited code from compiling with other sizes, for which the edit would be wrong. */
void add_assertion(Rewrite *rewrite, const SyntaxNode *declaration, const char *condition);
/* One on the size of the array after `n_subscripts` subscripts. It is left out where that size is literal. */
void assert_size(Rewrite *rewrite, unsigned n_subscripts, const char *relation, uint32_t size_bytes);
void add_note(GPtrArray *notes, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* "STEM_SUFFIX", with a number if the source has that name already. */
const char *unused_name(const TextEdits *edits, const char *stem, const char *suffix);
/* Puts a function where the tokens in `sites` can call it. It is indented as the kernel is. */
bool add_function(const KernelSyntax *syntax, TextEdits *edits, const GPtrArray *sites, const char *text,
                  GError **error);

/* In declaration.c. */

/* Sets the declaration, and what it says of the array. */
bool find_array_declaration(Rewrite *rewrite);
/* A member's new layout holds for every struct of its type, so none may come from outside or be seen as
 * something else. One in dynamic shared memory can grow only if the launch asks for its size. */
bool check_struct(Rewrite *rewrite);
/* The uses of the array, and of the twins that it finds. */
ArrayUses *follow_array(const Rewrite *rewrite, UseQuery query);

/* In thread_order.c. See thread_in_column_order(). */
bool rewrite_thread_order(const KernelSyntax *syntax, Dim3 block, unsigned columns, TextEdits *edits,
                          GError **error);

/* In padding.c. Changes the length of the rows in the declaration, and the pitch in the code that has it. */
bool rewrite_row_length(Rewrite *rewrite, uint32_t row_bytes, int32_t added_bytes);

/* In subscripts.c and addresses.c. Both add a function, and take the map on units of `unit_bytes`. */
bool rewrite_subscripts(Rewrite *rewrite, IndexMap map, uint32_t unit_bytes);
bool rewrite_addresses(Rewrite *rewrite, IndexMap map, uint32_t unit_bytes);

/* In dynamic_buffer.c. */

/* The declarations of the pointers to the buffer's pieces, other than the array itself. */
GPtrArray *find_other_pieces(const Rewrite *rewrite);
/* Refuses a piece whose bytes the code may reach without its pointer. */
bool check_piece_is_apart(const Rewrite *rewrite, UseQuery query);
bool make_room_in_buffer(Rewrite *rewrite, BufferChange *buffer);
/* Moves the pieces, and changes the size in the kernel's launches. */
bool rewrite_buffer(const Rewrite *rewrite, const BufferChange *buffer, int32_t *bytes_added);
/* Whether the source launches any kernel. */
bool launches_anything(const UserSource *source);
GPtrArray *find_extern_arrays(const KernelSyntax *syntax);

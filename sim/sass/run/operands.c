/* Turns the operands of an instruction into the inputs and outputs of its Step. */
#include "sass/isa/roles.h"
#include "sass/run/program.h"

StepInput
constant_input(Program *program, uint32_t number)
{
    Value *value = g_hash_table_lookup(program->constants, GUINT_TO_POINTER(number));

    if (!value) {
        value = values_allocate(sizeof(Value));
        value_fill(value, number);
        g_hash_table_insert(program->constants, GUINT_TO_POINTER(number), value);
    }
    return (StepInput){ .constant = value };
}

static StepInput
bank_input(Program *program, const Step *step, unsigned bank, uint32_t address)
{
    Cell cell = setup_constant(program->setup, bank, address, step->index);

    if (!cell.unknown_bits)
        return constant_input(program, cell.number);

    Value *value = values_allocate(sizeof(Value));

    value_forget(value, ALL_LANES, cell.cause);
    g_ptr_array_add(program->unknown_constants, value);
    return (StepInput){ .constant = value };
}

static StepInput
register_input(Program *program, int id, unsigned word)
{
    return id < 0 ? constant_input(program, 0) : (StepInput){ .id = id + word };
}

/* An operand's number, with the address of the variable that it names. */
static bool
resolve(const Program *program, const Operand *operand, uint64_t *number)
{
    uint64_t address = 0;
    bool is_code = operand->kind == OPERAND_TARGET && operand->value != -1 &&
                   (!operand->symbol || listing_start_of(program->setup->listing, operand->symbol) != NO_PC);

    if (operand->symbol && !is_code && !setup_symbol_address(program->setup, operand->symbol, &address))
        return false;
    *number =
        address + (operand->kind == OPERAND_TARGET && operand->value == -1 ? 0 : (uint64_t) operand->value);
    if (operand->high_half)
        *number >>= 32;
    return true;
}

static bool
read_words(Program *program, const Step *step, const Operand *operand, bool pair, StepInput words[2])
{
    uint64_t number;

    switch (operand->kind) {
    case OPERAND_PREDICATE:
    case OPERAND_UNIFORM_PREDICATE:
        words[0] = operand->index == PT ? constant_input(program, 1)
                                        : (StepInput){ .id = operand_register_id(operand) };
        return true;
    case OPERAND_REGISTER:
    case OPERAND_UNIFORM:
        words[0] = register_input(program, operand_register_id(operand), 0);
        words[1] = register_input(program, operand_register_id(operand), 1);
        return true;
    case OPERAND_CONSTANT:
        if (operand->index != RZ || operand->uniform != URZ || !resolve(program, operand, &number) ||
            number % 4 != 0)
            return false;
        words[0] = bank_input(program, step, operand->bank, number);
        words[1] = bank_input(program, step, operand->bank, number + 4);
        return true;
    case OPERAND_REAL:
        number = (uint64_t) operand->value << (pair ? 32 : 0);
        break;
    case OPERAND_INTEGER:
    case OPERAND_TARGET:
        if (!resolve(program, operand, &number))
            return false;
        break;
    default:
        return false;
    }
    words[0] = constant_input(program, number);
    words[1] = constant_input(program, number >> 32);
    return true;
}

static bool
read_suffix(const char *suffix, Transform *transform)
{
    static const struct {
        const char *suffix;
        uint8_t shift;
        bool spread, swaps;
        uint32_t flip;
    } known[] = {
        { "", 0 },
        { "64", 0 },
        { "B0", 0 },
        { "B1", 8 },
        { "B2", 16 },
        { "B3", 24 },
        { "H0", 0 },
        { "H1", 16 },
        { "H1_H0", 0 },
        { "H0_H0", 0, true },
        { "H1_H1", 16, true },
        { "H0_NH1", 16, .swaps = true, .flip = SIGN_BIT >> 16 },
        { "SIGN", 31 },
        { "24", 0 },
        { "28", 0 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (strcmp(suffix, known[i].suffix) == 0) {
            *transform = (Transform){ known[i].shift, known[i].spread, known[i].swaps, .keep = UINT32_MAX,
                                      .flip = known[i].flip };
            return true;
        }
    }
    return false;
}

static void
set_transform(Program *program, StepInput *input, Transform transform)
{
    Value room;

    if (input->constant && !input->constant->unknown) {
        *input = constant_input(program, transform_value(input->constant, &transform, &room)->lanes[0]);
        return;
    }
    input->transform = transform;
    input->transformed =
        transform.shift || transform.spread || transform.keep != UINT32_MAX || transform.flip;
}

/* A number, or .F32, stands for both floats. .LO_HI swaps them, and .NP keeps a minus sign from the upper
 * one. */
static bool
decode_float_pair(Program *program, const Operand *operand, StepInput words[2], StepInput *low,
                  StepInput *high)
{
    Transform sign = { .keep = operand->absolute ? ~SIGN_BIT : UINT32_MAX,
                       .flip = operand->negated ? SIGN_BIT : 0 };
    bool is_number = operand->kind == OPERAND_REAL, is_single = strcmp(operand->suffix, "F32") == 0;
    bool swaps = strstr(operand->suffix, "LO_HI") != NULL,
         is_lopsided = g_str_has_suffix(operand->suffix, ".NP");

    *low = words[is_number || swaps];
    *high = words[!is_single && !swaps];
    set_transform(program, low, sign);
    sign.flip ^= is_lopsided ? SIGN_BIT : 0;
    set_transform(program, high, sign);
    return is_number || is_single ||
           (word_is_among(operand->suffix, "F32x2.HI_LO F32x2.LO_HI F32x2.HI_LO.NP F32x2.LO_HI.NP") &&
            (!is_lopsided || operand->negated));
}

bool
decode_input(Program *program, const Step *step, unsigned index, OperandType type, StepInput *input,
             StepInput *high)
{
    const Operand *operand = &step->instruction->operands[index];
    bool pair = high && operand_width(step->instruction, index) == 2;
    Transform low_change, high_change = { .keep = UINT32_MAX };
    StepInput words[2] = { { 0 } };

    if (!read_words(program, step, operand, pair, words))
        return false;
    if (type == TYPE_FLOAT_PAIR)
        return pair && decode_float_pair(program, operand, words, input, high);
    if (!read_suffix(operand->suffix, &low_change))
        return false;
    if (operand_is_predicate(operand)) {
        low_change.flip = operand->inverted;
    } else if (type == TYPE_INTEGER) {
        /* A negated pair is only inverted here: its definition adds the 1, which may carry. */
        low_change.flip = high_change.flip = operand->negated || operand->inverted ? UINT32_MAX : 0;
        low_change.add = operand->negated && !pair;
    } else {
        Transform *signed_word = pair ? &high_change : &low_change;
        uint32_t signs = type == TYPE_HALVES ? SIGN_BIT | SIGN_BIT >> 16 : SIGN_BIT;

        signed_word->keep = operand->absolute ? ~signs : UINT32_MAX;
        signed_word->flip ^= operand->negated ? signs : 0;
    }
    *input = words[0];
    set_transform(program, input, low_change);
    if (pair) {
        *high = words[1];
        set_transform(program, high, high_change);
    }
    return type != TYPE_INTEGER || !operand->absolute;
}

static bool
decode_results(Step *step, unsigned n_results)
{
    unsigned n_predicates = 0;

    for (unsigned i = 0; i < n_results; i++) {
        const Operand *operand = &step->instruction->operands[i];
        int id = operand_register_id(operand);

        if (!operand_is_predicate(operand)) {
            step->out[OUT_LOW] = id;
            step->out[OUT_HIGH] = id >= 0 && operand_width(step->instruction, i) == 2 ? id + 1 : -1;
        } else if (OUT_P + n_predicates < N_OUTPUTS) {
            step->out[OUT_P + n_predicates++] = id;
        } else {
            return false;
        }
    }
    return true;
}

bool
decode_operands(Program *program, Step *step, OperandType type, Mode *mode)
{
    const Instruction *instruction = step->instruction;
    unsigned n_results = instruction_n_results(instruction), n_values = 0, n_predicates = 0;

    for (unsigned i = n_results; i < instruction->n_operands; i++) {
        const Operand *operand = &instruction->operands[i];
        bool is_predicate = operand_is_predicate(operand) || strcmp(operand->suffix, "SIGN") == 0;
        unsigned name = is_predicate ? IN_P + n_predicates++ : IN_A + n_values++;
        StepInput *high = name <= IN_C ? &step->in[IN_A_HIGH + name] : NULL;

        if (name >= (is_predicate ? N_INPUTS : IN_A_HIGH) ||
            !decode_input(program, step, i, type, &step->in[name], high))
            return false;
        step->inputs_used |= 1 << name;
        if (high && operand_width(instruction, i) == 2)
            step->inputs_used |= 1 << (IN_A_HIGH + name);
        if (high && operand->negated)
            mode->negated |= 1 << name;
        /* Two numbers in a row are the halves of one immediate. */
        if (type == TYPE_HALVES && operand->kind == OPERAND_REAL)
            i++;
    }
    mode->n_values = n_values;
    return decode_results(step, n_results);
}

bool
decode_address(Program *program, const Step *step, unsigned index, Address *address)
{
    const Operand *operand = &step->instruction->operands[index];
    int base = operand->index == RZ ? -1 : FIRST_REGISTER + operand->index;
    int uniform = operand->uniform == URZ ? -1 : FIRST_UNIFORM + operand->uniform;

    address->wide = operand->kind == OPERAND_ADDRESS && operand_width(step->instruction, index) == 2;
    address->scale = operand->scale;
    address->base[0] = register_input(program, base, 0);
    address->base[1] = register_input(program, address->wide && !operand->narrow ? base : -1, 1);
    address->uniform[0] = register_input(program, uniform, 0);
    address->uniform[1] = register_input(program, address->wide ? uniform : -1, 1);
    return resolve(program, operand, &address->offset);
}

/* Benchmarks repeat a few launches and fills hundreds of times. So each command remembers which state of
 * device memory it turned into which, and one that meets a state again is only put off. When those that are
 * put off lead back to an earlier state, they need never run. A state is a hash of all allocations. */
#include "host/private.h"

#include "base/mix_bits.h"

enum {
    HASHED_BYTES_PER_STEP = 64, /* hashing these takes a fraction of one instruction's time */
    UNWRITTEN_DIGEST = 1,
};

typedef struct {
    uint64_t before; /* first, as the table's key */
    uint64_t after;
    TraceSpan trace;
} Outcome;

typedef struct {
    Command *command;
    uint64_t before;
} PutOff;

struct Repeats {
    GHashTable *commands; /* the message and the parameters -> Command */
    GArray *put_off;      /* PutOff */
    uint64_t state_after_put_off;
    uint64_t bytes_to_hash; /* that the work so far has earned */
    uint64_t n_unhashed;
};

static void
command_free(void *data)
{
    Command *command = data;

    g_hash_table_unref(command->outcomes);
    g_free(command->parameters);
    g_free(command);
}

Repeats *
repeats_new(void)
{
    Repeats *repeats = g_new0(Repeats, 1);

    repeats->commands =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, command_free);
    repeats->put_off = g_array_new(FALSE, FALSE, sizeof(PutOff));
    return repeats;
}

void
repeats_free(Repeats *repeats)
{
    g_hash_table_unref(repeats->commands);
    g_array_unref(repeats->put_off);
    g_free(repeats);
}

Command *
command_of(HostRun *run, const Exchange *exchange, size_t message_bytes, CommandFunc execute)
{
    const HostMessage *message = &exchange->message;
    GString *words =
        g_string_new_len((const char *) message, offsetof(HostMessage, arguments) + message_bytes);
    g_autoptr(GBytes) key =
        g_string_free_to_bytes(g_string_append_len(words, exchange->text, message->text_bytes));
    Command *command = g_hash_table_lookup(run->repeats->commands, key);

    if (command != NULL)
        return command;
    command = g_new(Command, 1);
    *command = (Command){ .message = *message,
                          .parameters = g_memdup2(exchange->text, message->text_bytes + 1),
                          .execute = execute,
                          .outcomes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL) };
    g_hash_table_insert(run->repeats->commands, g_bytes_ref(key), command);
    return command;
}

/* An allocation that would take too long to hash gets a digest that it never had. */
static uint64_t
find_digest(HostRun *run, const Allocation *allocation)
{
    Repeats *repeats = run->repeats;

    if (allocation->contents == CONTENTS_UNKNOWN && !allocation->host_has_access)
        return UNWRITTEN_DIGEST;
    if (allocation->size_bytes > repeats->bytes_to_hash)
        return UNWRITTEN_DIGEST + ++repeats->n_unhashed;
    repeats->bytes_to_hash -= allocation->size_bytes;
    return device_hash(run->memory, allocation) | 1;
}

/* The program writes pinned and managed memory without telling us. */
static uint64_t
find_state(HostRun *run, bool with_host_memory)
{
    uint64_t state = 0;

    FOR_EACH_ALLOCATION (allocation, run->memory) {
        if (allocation->digest == 0 || (allocation->host_has_access && with_host_memory))
            allocation->digest = find_digest(run, allocation);
        state = mix_bits(mix_bits(state, allocation->digest), allocation->address);
        state = mix_bits(state, 4 * allocation->size_bytes + 2 * allocation->is_approximate +
                                    allocation->lacks_results);
    }
    return state;
}

static void
earn_hashing(Repeats *repeats, uint64_t work)
{
    repeats->bytes_to_hash =
        MIN(repeats->bytes_to_hash + MIN(work, UINT32_MAX) * HASHED_BYTES_PER_STEP, INT64_MAX);
}

gboolean
catch_up(HostRun *run, GError **error)
{
    GArray *put_off = run->repeats->put_off;

    for (guint i = 0; i < put_off->len; i++) {
        Command *command = g_array_index(put_off, PutOff, i).command;
        g_autoptr(GString) printed = g_string_new(NULL);

        if (!command->execute(run, command, &(Execution){ .is_priced = true, .printed = printed }, error))
            return FALSE;
    }
    g_array_set_size(put_off, 0);
    return TRUE;
}

static void
put_off(Repeats *repeats, Command *command, const Outcome *outcome)
{
    guint n_needed = 0;

    g_array_append_val(repeats->put_off, ((PutOff){ command, outcome->before }));
    while (n_needed < repeats->put_off->len &&
           g_array_index(repeats->put_off, PutOff, n_needed).before != outcome->after)
        n_needed++;
    g_array_set_size(repeats->put_off, n_needed);
    repeats->state_after_put_off = outcome->after;
}

static void
remember_outcome(Command *command, Outcome outcome)
{
    g_hash_table_add(command->outcomes, g_memdup2(&outcome, sizeof outcome));
}

static gboolean
execute_and_remember(HostRun *run, Command *command, uint64_t before, Execution *execution, GError **error)
{
    bool covers_host_memory = command->uses_host_memory;

    if (!command->execute(run, command, execution, error))
        return FALSE;
    earn_hashing(run->repeats, command->work);
    if (execution->printed->len > 0)
        return TRUE;

    uint64_t after = find_state(run, command->uses_host_memory);

    if (covers_host_memory == command->uses_host_memory)
        remember_outcome(command, (Outcome){ before, after, execution->trace });
    if (execution->is_idempotent)
        remember_outcome(command, (Outcome){ after, after, execution->trace });
    return TRUE;
}

gboolean
run_command(HostRun *run, Command *command, Execution *execution, GError **error)
{
    Repeats *repeats = run->repeats;

    if (command->uses_host_memory && !catch_up(run, error))
        return FALSE;

    bool is_behind = repeats->put_off->len > 0;
    uint64_t state = is_behind ? repeats->state_after_put_off : find_state(run, command->uses_host_memory);
    const Outcome *outcome = g_hash_table_lookup(command->outcomes, &state);

    /* The program may look at its own memory at any time, so a change to that cannot wait. */
    if (outcome != NULL && (!command->uses_host_memory || outcome->after == state)) {
        earn_hashing(repeats, command->work);
        put_off(repeats, command, outcome);
        execution->trace = outcome->trace;
        return TRUE;
    }
    return catch_up(run, error) &&
           execute_and_remember(run, command, is_behind ? find_state(run, false) : state, execution, error);
}

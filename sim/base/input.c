#include "base/input.h"

#include "base/cancel.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    READ_BYTES = 1 << 17, /* stays in the L2 cache until it is parsed */
    BUFFER_BYTES = MAX_LINE_BYTES + READ_BYTES,
};

struct Input {
    char *name;
    InputReadFunc read;
    void *data;
    GDestroyNotify free_data;
    int fd;              /* or -1 */
    uint64_t file_bytes; /* 0 unless it is a regular file that was opened at its start */

    char *buffer; /* the unread bytes are [start, end), and NULs follow them */
    size_t start, end;
    bool drained;
    bool after_cr; /* the last line ended in a CR that an LF may yet follow */
    uint64_t bytes_fetched, line_number;
};

typedef struct {
    const char *next;
    size_t left;
} Memory;

static gboolean
fail_errno(const char *name, GError **error)
{
    return fail_input(error, "cannot read %s: %s", name, g_strerror(errno));
}

static gssize
read_fd(void *data, void *buffer, size_t size, GError **error)
{
    const Input *input = data;
    const Cancel *cancel = cancel_current();

    /* A pipe may stay empty for ever. */
    while (cancel != NULL && !is_cancelled(cancel) &&
           poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, CANCEL_POLL_MS) <= 0)
        continue;
    if (!cancel_check(cancel, error))
        return -1;

    gssize got = TEMP_FAILURE_RETRY(read(input->fd, buffer, size));

    if (got < 0)
        fail_errno(input->name, error);
    return got;
}

static gssize
read_memory(void *data, void *buffer, size_t size, G_GNUC_UNUSED GError **error)
{
    Memory *memory = data;

    size = MIN(size, memory->left);
    if (size > 0) {
        memcpy(buffer, memory->next, size);
        memory->next += size;
        memory->left -= size;
    }
    return size;
}

Input *
input_new(const char *name, InputReadFunc read, void *data, GDestroyNotify free_data)
{
    Input *input = g_new(Input, 1);

    *input = (Input){ .name = g_strdup(name), .read = read, .data = data, .free_data = free_data, .fd = -1 };
    input->buffer = g_malloc(BUFFER_BYTES + 2 * LINE_SLACK_BYTES);
    memset(input->buffer, 0, LINE_SLACK_BYTES + 1);
    input->buffer += LINE_SLACK_BYTES;
    return input;
}

Input *
input_new_for_bytes(const char *name, const void *bytes, size_t size)
{
    return input_new(name, read_memory, g_memdup2(&(Memory){ bytes, size }, sizeof(Memory)), g_free);
}

Input *
input_new_for_fd(const char *name, int fd)
{
    Input *input = input_new(name, read_fd, NULL, NULL);
    struct stat status;

    input->data = input;
    input->fd = fd;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0)
        input->file_bytes = status.st_size;
    return input;
}

Input *
input_open(const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    const char *name = is_stdin ? "<stdin>" : path;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0) {
        fail_errno(name, error);
        return NULL;
    }
    return input_new_for_fd(name, fd);
}

void
input_free(Input *input)
{
    if (input->free_data != NULL)
        input->free_data(input->data);
    if (input->fd >= 0)
        close(input->fd);
    g_free(input->buffer - LINE_SLACK_BYTES);
    g_free(input->name);
    g_free(input);
}

const char *
input_name(const Input *input)
{
    return input->name;
}

void
input_set_name(Input *input, const char *name)
{
    g_free(input->name);
    input->name = g_strdup(name);
}

uint64_t
input_line_number(const Input *input)
{
    return input->line_number;
}

uint64_t
input_offset(const Input *input)
{
    return input->bytes_fetched - (input->end - input->start);
}

uint64_t
input_size(const Input *input)
{
    return input->file_bytes;
}

double
input_fraction(const Input *input)
{
    return input->file_bytes > 0 ? (double) input_offset(input) / input->file_bytes : -1;
}

int
input_seekable_fd(const Input *input)
{
    return input->file_bytes > 0 ? input->fd : -1;
}

static gssize
fetch(Input *input, void *buffer, size_t size, GError **error)
{
    gssize got = input->drained ? 0 : input->read(input->data, buffer, size, error);

    input->drained = got == 0;
    input->bytes_fetched += MAX(got, 0);
    return got;
}

/* Adds to the unread bytes, of which there must be no more than MAX_LINE_BYTES. */
static gboolean
refill(Input *input, GError **error)
{
    input->end -= input->start;
    if (input->start > 0)
        memmove(input->buffer, input->buffer + input->start, input->end);
    input->start = 0;

    gssize got = fetch(input, input->buffer + input->end, READ_BYTES, error);

    input->end += MAX(got, 0);
    memset(input->buffer + input->end, 0, LINE_SLACK_BYTES);
    return got >= 0;
}

const char *
input_peek(Input *input, size_t wanted, size_t *size, GError **error)
{
    wanted = MIN(wanted, MAX_LINE_BYTES);
    while (input->end - input->start < wanted && !input->drained) {
        if (!refill(input, error))
            return NULL;
    }
    *size = MIN(wanted, input->end - input->start);
    return input->buffer + input->start;
}

gssize
input_read(Input *input, void *buffer, size_t size, GError **error)
{
    size_t done = MIN(size, input->end - input->start);

    if (done > 0)
        memcpy(buffer, input->buffer + input->start, done);
    input->start += done;
    while (done < size && !input->drained) {
        gssize got = fetch(input, (char *) buffer + done, size - done, error);

        if (got < 0)
            return -1;
        done += got;
    }
    return done;
}

gboolean
input_blame_line(const Input *input, GError **error)
{
    g_prefix_error(error, "%s:%" G_GUINT64_FORMAT ": ", input->name, input->line_number);
    return FALSE;
}

/* Leaves the next line at the start of the unread bytes, whole or with the buffer over its limit. */
static gboolean
measure_line(Input *input, size_t *length, GError **error)
{
    for (*length = 0;;) {
        if (input->after_cr && input->start < input->end) {
            input->start += input->buffer[input->start] == '\n';
            input->after_cr = false;
        }
        *length += strcspn(input->buffer + input->start + *length, "\r\n");
        if (input->start + *length < input->end || input->drained || *length > MAX_LINE_BYTES)
            return TRUE;
        if (!refill(input, error))
            return FALSE;
    }
}

gboolean
input_next_line(Input *input, char **line, size_t *length, GError **error)
{
    *line = NULL;
    if (!measure_line(input, length, error))
        return FALSE;
    if (input->start == input->end)
        return TRUE;

    char *text = input->buffer + input->start;
    bool is_ended = input->start + *length < input->end;

    input->line_number++;
    if (*length > MAX_LINE_BYTES)
        return fail_input(error, "the line is longer than the limit of %d bytes", MAX_LINE_BYTES) ||
               input_blame_line(input, error);
    if (is_ended && text[*length] == '\0')
        return fail_input(error, "this is not UTF-8 text: it holds NUL bytes, as UTF-16 and binary files do; "
                                 "save it as UTF-8") ||
               input_blame_line(input, error);
    input->after_cr = text[*length] == '\r';
    input->start += *length + is_ended;
    text[*length] = '\0';
    /* On any line, because files get concatenated. */
    if (*length >= strlen(BYTE_ORDER_MARK) && memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0) {
        text += strlen(BYTE_ORDER_MARK);
        *length -= strlen(BYTE_ORDER_MARK);
    }
    *line = text;
    return TRUE;
}

char *
input_read_text(Input *input, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char *line;
    size_t length;

    while (input_next_line(input, &line, &length, error)) {
        if (line == NULL)
            return g_string_free(g_steal_pointer(&text), FALSE);
        if (text->len + length >= MAX_TEXT_BYTES) {
            g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "%s is larger than the limit of %d MiB",
                        input->name, MAX_TEXT_BYTES >> 20);
            break;
        }
        g_string_append_len(text, line, length);
        g_string_append_c(text, '\n');
    }
    return NULL;
}

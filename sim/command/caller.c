#include "command/caller.h"

static _Thread_local const Caller *current;

const Caller *
caller(void)
{
    return current;
}

const Caller *
caller_set(const Caller *next)
{
    const Caller *before = current;

    current = next;
    return before;
}

void
print(const char *format, ...)
{
    va_list values;

    va_start(values, format);
    vfprintf(current->out, format, values);
    va_end(values);
}

void
print_line(const char *text)
{
    print("%s\n", text);
}

bool
wants_json(bool flag)
{
    return flag || current->take_json != NULL;
}

void
print_json(char *json)
{
    if (current->take_json != NULL) {
        current->take_json(json, current->data);
        return;
    }
    print_line(json);
    g_free(json);
}

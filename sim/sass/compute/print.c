/* A kernel's printf, which is vprintf(format, arguments). Each argument is aligned to its own size. */
#include "sass/compute/private.h"

#include "base/integers.h"

enum {
    FORMAT_REGISTER = FIRST_REGISTER + 4,
    ARGUMENTS_REGISTER = FIRST_REGISTER + 6,
    MAX_FIELD_BYTES = 1 << 20, /* and of a format */
};

typedef struct {
    const Issue *issue;
    unsigned lane;
    uint64_t next_argument;
    uint32_t n_arguments;
    GString *text;
} Printer;

static uint64_t
read_pair(const Printer *printer, int id)
{
    const Value *values = &printer->issue->warp->registers[id];

    return (uint64_t) values[1].lanes[printer->lane] << 32 | values[0].lanes[printer->lane];
}

static uint64_t
take_argument(Printer *printer, unsigned size_bytes)
{
    uint64_t address = round_up(printer->next_argument, size_bytes), argument = 0;

    read_generic(printer->issue, printer->lane, address, &argument, size_bytes);
    printer->next_argument = address + size_bytes;
    printer->n_arguments++;
    return argument;
}

static char *
read_string(const Printer *printer, uint64_t address, size_t limit_bytes)
{
    GString *text = g_string_new(address ? NULL : "(null)");
    char letter;

    while (address && text->len < limit_bytes &&
           read_generic(printer->issue, printer->lane, address++, &letter, 1) && letter)
        g_string_append_c(text, letter);
    return g_string_free(text, FALSE);
}

/* A width or a precision. */
static int
read_number(Printer *printer, const char **format)
{
    int64_t number = 0;

    if (**format == '*') {
        number = (int32_t) take_argument(printer, 4);
        ++*format;
    } else if (g_ascii_isdigit(**format)) {
        number = g_ascii_strtoll(*format, (char **) format, 10);
    }
    return (int) CLAMP(number, -MAX_FIELD_BYTES, MAX_FIELD_BYTES);
}

static int64_t
take_integer(Printer *printer, const char *length, bool is_signed)
{
    unsigned n_bits = length[0] == 'h' ? (length[1] == 'h' ? 8 : 16) : length[0] ? 64 : 32;
    uint64_t bits = take_argument(printer, n_bits == 64 ? 8 : 4) << (64 - n_bits);

    return is_signed ? (int64_t) bits >> (64 - n_bits) : (int64_t) (bits >> (64 - n_bits));
}

/* The C library only gets specifications that are built here, of checked parts. */
#pragma GCC diagnostic ignored "-Wformat-nonliteral"

/* Prints the conversion after a '%', and returns its end. */
static const char *
print_conversion(Printer *printer, const char *format)
{
    const char *start = format - 1;
    g_autofree char *flags = g_strndup(format, strspn(format, "#0- +"));

    format += strlen(flags);

    int width = read_number(printer, &format), precision = -1;

    if (*format == '.') {
        format++;
        precision = read_number(printer, &format);
    }

    g_autofree char *length = g_strndup(format, strspn(format, "hljzt"));

    format += strlen(length);

    bool is_integer = *format && strchr("diouxX", *format);
    g_autofree char *specification = g_strdup_printf("%%%s*.*%s%c", flags, is_integer ? "ll" : "", *format);

    if (is_integer) {
        g_string_append_printf(printer->text, specification, width, precision,
                               (long long) take_integer(printer, length, *format == 'd' || *format == 'i'));
    } else if (*format && strchr("aAeEfFgG", *format)) {
        union {
            uint64_t bits;
            double real;
        } argument = { take_argument(printer, 8) };

        g_string_append_printf(printer->text, specification, width, precision, argument.real);
    } else if (*format && strchr("csp", *format)) {
        uint64_t argument = take_argument(printer, *format == 'c' ? 4 : 8);
        g_autofree char *text =
            *format == 's'   ? read_string(printer, argument, precision < 0 ? MAX_FIELD_BYTES : precision)
            : *format == 'c' ? g_strnfill(1, (char) argument)
            : argument       ? g_strdup_printf("0x%" G_GINT64_MODIFIER "x", argument)
                             : g_strdup("(nil)");

        g_string_append_printf(printer->text, "%*s", strchr(flags, '-') ? -ABS(width) : width, text);
    } else {
        g_string_append_len(printer->text, start, *format == '%' ? 1 : format - start + (*format != '\0'));
    }
    return format + (*format != '\0');
}

bool
call_print(const Issue *issue)
{
    uint32_t results[WARP_LANES] = { 0 };

    if (!check_registers(issue, FORMAT_REGISTER, 4))
        return false;
    FOR_EACH_LANE (lane, issue->lanes) {
        Printer printer = { issue, lane, .text = issue->cluster->resident->printed };
        g_autofree char *format =
            read_string(&printer, read_pair(&printer, FORMAT_REGISTER), MAX_FIELD_BYTES);

        printer.next_argument = read_pair(&printer, ARGUMENTS_REGISTER);
        for (const char *next = format; *next;) {
            if (*next++ == '%')
                next = print_conversion(&printer, next);
            else
                g_string_append_c(printer.text, next[-1]);
        }
        results[lane] = printer.n_arguments;
    }
    warp_write(issue->warp, FORMAT_REGISTER, issue->lanes, results);
    return true;
}

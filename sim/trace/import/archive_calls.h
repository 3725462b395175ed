/* The functions of libarchive that are called, without their prefix. */
#pragma once

#include <archive.h>

#define ARCHIVE_CALLS(X)                                                                                     \
    X(read_new)                                                                                              \
    X(read_support_filter_xz)                                                                                \
    X(read_support_filter_gzip)                                                                              \
    X(read_support_filter_zstd)                                                                              \
    X(read_support_format_raw)                                                                               \
    X(read_open)                                                                                             \
    X(read_next_header)                                                                                      \
    X(read_data)                                                                                             \
    X(read_free)                                                                                             \
    X(error_string)

/* Records a kernel's shared-memory accesses as a banksim text trace. Copy this one file anywhere; it needs
 * C++14 and the CUDA runtime. docs/reference/formats.md gives its limits.
 *
 *     __shared__ float tile[32][33];
 *     BANKSIM_ARRAY(tile);
 *     BANKSIM_STORE(tile[y][x]) = in[i];
 *     out[j] = BANKSIM_LOAD(tile[x][y]);
 *     ...
 *     BANKSIM_LAUNCH("transpose", transpose<<<grid, block>>>(out, in));
 *
 * With -DBANKSIM_TRACE each such launch is written to $BANKSIM_TRACE_FILE (default banksim.trace). Without
 * it every macro leaves only what it wraps.
 *
 * A mark is as wide as its type's alignment: a float4 is one access, and a float3 three. The others are:
 *
 *     BANKSIM_UPDATE(sum[i]) += x;
 *     atomicAdd(&BANKSIM_ATOMIC_INC(bins[i]), 1);   // the constant 1, with the result unused
 *     atomicMax(&BANKSIM_ATOMIC_ADD(bins[i]), x);   // any other arithmetic or bitwise atomic
 *     &BANKSIM_LDMATRIX_X4(a[row][col])             // the row that starts there; .trans costs the same
 *     BANKSIM_SHUFFLE(__shfl_sync(~0U, x, 0))
 *     BANKSIM_ACCESS("LDSM.16.MT88.4", address);
 *     BANKSIM_CP_ASYNC("LDGSTS.E.BYPASS.128", address, source);   // .cg; without BYPASS, .ca
 *
 * Thread 0 of block 0 must reach BANKSIM_ARRAY, which names up to 256 arrays. For a part of an extern buffer,
 * give it a reference: auto &a = *(half (*)[128][64]) buffer. With tracing off, BANKSIM_ARRAY, BANKSIM_ACCESS
 * and BANKSIM_CP_ASYNC do not evaluate their arguments.
 *
 * SPDX-License-Identifier: MIT */
#pragma once

/* Each of these wraps a shared element and is that element: read it, assign to it or take its address. */
#define BANKSIM_LOAD(...) BANKSIM_WRAP_(plain, "LDS", __VA_ARGS__)
#define BANKSIM_STORE(...) BANKSIM_WRAP_(plain, "STS", __VA_ARGS__)
#define BANKSIM_UPDATE(...) BANKSIM_STORE(BANKSIM_LOAD(__VA_ARGS__))
#define BANKSIM_ATOMIC_ADD(...) BANKSIM_WRAP_(atomic<true>, "ATOMS.ADD", __VA_ARGS__)
#define BANKSIM_ATOMIC_INC(...) BANKSIM_WRAP_(atomic<true>, "ATOMS.POPC.INC", __VA_ARGS__)
#define BANKSIM_ATOMIC_EXCH(...) BANKSIM_WRAP_(atomic<false>, "ATOMS.EXCH", __VA_ARGS__)
#define BANKSIM_ATOMIC_CAS(...) BANKSIM_WRAP_(atomic<false>, "ATOMS.CAS", __VA_ARGS__)
#define BANKSIM_LDMATRIX_X1(...) BANKSIM_WRAP_(row, "LDSM.16.M88", __VA_ARGS__)
#define BANKSIM_LDMATRIX_X2(...) BANKSIM_WRAP_(row, "LDSM.16.M88.2", __VA_ARGS__)
#define BANKSIM_LDMATRIX_X4(...) BANKSIM_WRAP_(row, "LDSM.16.M88.4", __VA_ARGS__)
#define BANKSIM_STMATRIX_X1(...) BANKSIM_WRAP_(row, "STSM.16.M88", __VA_ARGS__)
#define BANKSIM_STMATRIX_X2(...) BANKSIM_WRAP_(row, "STSM.16.M88.2", __VA_ARGS__)
#define BANKSIM_STMATRIX_X4(...) BANKSIM_WRAP_(row, "STSM.16.M88.4", __VA_ARGS__)

#ifndef BANKSIM_TRACE

#define BANKSIM_WRAP_(how, mnemonic, ...) (__VA_ARGS__)
#define BANKSIM_SHUFFLE(...) (__VA_ARGS__)
#define BANKSIM_ACCESS(mnemonic, ...) ((void) 0)
#define BANKSIM_CP_ASYNC(mnemonic, ...) ((void) 0)
#define BANKSIM_ARRAY(...) ((void) 0)
#define BANKSIM_LAUNCH(name, ...)                                                                            \
    do {                                                                                                     \
        __VA_ARGS__;                                                                                         \
    } while (0)

#else

#define BANKSIM_SITE_(kind, mnemonic) (::banksim::Site{ ::banksim::kind, mnemonic, 0, __FILE__, __LINE__ })
#define BANKSIM_WRAP_(how, mnemonic, ...)                                                                    \
    (::banksim::mark_##how(BANKSIM_SITE_(SITE_ACCESS, mnemonic), (__VA_ARGS__)))
#define BANKSIM_SHUFFLE(...) BANKSIM_WRAP_(shuffle, "SHFL", __VA_ARGS__)
/* Statements, for inline PTX. The shared address is a pointer or a 32-bit shared-space address. */
#define BANKSIM_ACCESS(mnemonic, ...)                                                                        \
    ::banksim::mark_address(BANKSIM_SITE_(SITE_ACCESS, mnemonic), __VA_ARGS__)
#define BANKSIM_CP_ASYNC(mnemonic, ...)                                                                      \
    ::banksim::mark_address(BANKSIM_SITE_(SITE_COPY, mnemonic), __VA_ARGS__)
#define BANKSIM_ARRAY(...) ::banksim::mark_array(#__VA_ARGS__, (__VA_ARGS__))
#define BANKSIM_LAUNCH(name, ...)                                                                            \
    do {                                                                                                     \
        ::banksim::Recording banksim_recording_(name);                                                       \
        __VA_ARGS__;                                                                                         \
    } while (0)

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace banksim
{

/* ---- The table that a kernel fills ---- */

using Count = unsigned long long;

constexpr unsigned WARP_LANES = 32, MAX_ARRAYS = 256, MAX_RANK = 8, MAX_PROBES = 256;
constexpr unsigned DEFAULT_CAPACITY = 1U << 18, MAX_CAPACITY = 1U << 26;
constexpr unsigned GLOBAL_BASE_ALIGNMENT_BYTES = 1024;
constexpr unsigned BLOCK_WINDOW_BYTES = 1U << 24; /* the higher bits tell the blocks of a cluster apart */

enum SiteKind {
    SITE_ACCESS,
    SITE_COPY,
    SITE_UNMODELLED,
};

/* Its strings, like those of an Array, are literals in device memory. */
struct Site {
    SiteKind kind;
    const char *what;     /* the mnemonic, or what cannot be modelled */
    unsigned width_bytes; /* 0 when the mnemonic is complete */
    const char *file;
    unsigned line;
};

struct Launch {
    Count id;
    uint3 grid, block;
    unsigned shared_bytes;
};

struct Request {
    Launch launch;
    Site site;
    Count repeats;
    unsigned active;
    unsigned shared[WARP_LANES];
    Count global[WARP_LANES];
};

struct Array {
    Count launch_id;
    const char *name;
    const char *signature; /* of signature_with<element type>() */
    unsigned base_bytes, size_bytes, element_bytes, rank, shape[MAX_RANK];
};

struct Slot {
    Count fingerprint; /* 0 while the slot is free */
    Count repeats;
    Request *request; /* NULL if there was no room for it */
};

/* Equal requests are stored once and counted, so that memory follows a kernel's variety and not its length.
 * They are known by a 64-bit fingerprint, so no warp waits for another. The chance that any two of
 * DEFAULT_CAPACITY requests share one is 2 in 10^9. */
struct Table {
    Slot *slots;
    Request *requests;
    unsigned n_slots, capacity;
    unsigned n_requests, n_arrays; /* these count on when there is no more room */
    Count n_missing;
    Array arrays[MAX_ARRAYS];
};

/* One per translation unit, since device variables are not linked together without -rdc. */
static __device__ Table *current_table;

/* ---- Filling it. All lanes of `active` or `arrived` make each call together. ---- */

__device__ inline Launch
this_launch()
{
    Launch launch = { 0, gridDim, blockDim };

    asm("mov.u64 %0, %%gridid;" : "=l"(launch.id));
    asm("mov.u32 %0, %%total_smem_size;" : "=r"(launch.shared_bytes));
    return launch;
}

/* SplitMix64's finaliser, after which each bit depends on all others. */
__device__ inline Count
hash(Count so_far, Count more)
{
    Count bits = so_far + more + 0x9e3779b97f4a7c15;

    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

__device__ inline Count
fingerprint_of(Site site, unsigned active, Count lane_hash)
{
    Count sum = hash(this_launch().id, (Count) site.line << 40);

    sum = hash(hash(hash(sum, (Count) site.file), (Count) site.what), site.width_bytes);
    for (unsigned rest = active; rest != 0; rest &= rest - 1)
        sum += __shfl_sync(active, lane_hash, __ffs(rest) - 1);
    return sum != 0 ? sum : 1;
}

/* Makes the copies of different tiles equal, and keeps their place within cache lines. */
__device__ inline Count
rebased(unsigned active, Count global)
{
    Count lowest = global;

    for (unsigned rest = active; rest != 0; rest &= rest - 1)
        lowest = min(lowest, __shfl_sync(active, global, __ffs(rest) - 1));
    return global - (lowest - lowest % GLOBAL_BASE_ALIGNMENT_BYTES);
}

/* One lane counts the request. If it is new and there is room, the lanes are to write it where this says. */
__device__ inline Request *
count_request(Table *table, Count fingerprint)
{
    for (unsigned tries = 0; tries < MAX_PROBES; tries++) {
        Slot &slot = table->slots[(fingerprint + tries) & (table->n_slots - 1)];
        Count found = atomicCAS(&slot.fingerprint, 0, fingerprint);

        if (found != 0 && found != fingerprint)
            continue;
        unsigned index = found == 0 ? atomicAdd(&table->n_requests, 1) : table->capacity;

        atomicAdd(&slot.repeats, 1);
        return index < table->capacity ? slot.request = &table->requests[index] : nullptr;
    }
    atomicAdd(&table->n_missing, 1);
    return nullptr;
}

__device__ inline void
add_request(Table *table, Site site, unsigned active, unsigned shared, Count global)
{
    unsigned lane, leader = __ffs(active) - 1;

    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    shared = site.kind == SITE_UNMODELLED ? 0 : shared % BLOCK_WINDOW_BYTES;
    global = site.kind == SITE_COPY ? rebased(active, global) : 0;

    Count fingerprint = fingerprint_of(site, active, hash(hash((Count) lane << 32, shared), global));
    Request *fresh = lane == leader ? count_request(table, fingerprint) : nullptr;

    fresh = (Request *) __shfl_sync(active, (Count) fresh, leader);
    if (fresh == nullptr)
        return;
    fresh->shared[lane] = shared;
    fresh->global[lane] = global;
    fresh->launch = this_launch();
    fresh->site = site;
    fresh->active = active;
}

/* The lanes also leave together, so that recording does not split the warp's next request. */
static __device__ __noinline__ void
record(Site site, unsigned arrived, bool takes_part, unsigned shared, const void *global)
{
    unsigned active = __ballot_sync(arrived, takes_part);

    if (current_table != nullptr && takes_part)
        add_request(current_table, site, active, shared, (Count) global);
    __syncwarp(arrived);
}

/* The first thread of a launch describes its arrays, each once. */
static __device__ __noinline__ void
record_array(unsigned arrived, Array array)
{
    Table *table = current_table;
    bool describes = table != nullptr &&
                     (threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z) == 0;

    for (unsigned i = 0; describes && i < min(table->n_arrays, MAX_ARRAYS); i++)
        describes =
            table->arrays[i].launch_id != array.launch_id || table->arrays[i].base_bytes != array.base_bytes;

    unsigned index = describes ? atomicAdd(&table->n_arrays, 1) : MAX_ARRAYS;

    if (index < MAX_ARRAYS)
        table->arrays[index] = array;
    __syncwarp(arrived);
}

/* After the launch, a thread to a slot. */
static __global__ void
collect_repeats(Table *table)
{
    Slot slot = table->slots[blockIdx.x * blockDim.x + threadIdx.x];

    if (slot.request != nullptr)
        slot.request->repeats = slot.repeats;
    else if (slot.repeats > 0)
        atomicAdd(&table->n_missing, slot.repeats);
}

/* ---- The marks ---- */

#define BANKSIM_MARK_ static __host__ __device__ __forceinline__

BANKSIM_MARK_ Site
unmodelled(Site site, const char *what)
{
    return { SITE_UNMODELLED, what, 0, site.file, site.line };
}

#ifdef __CUDA_ARCH__

BANKSIM_MARK_ void
mark_address(Site site, unsigned shared_address, const void *global = nullptr)
{
    record(site, __activemask(), true, shared_address, global);
}

/* Lanes whose pointer is not into shared memory take no part. */
BANKSIM_MARK_ void
mark_address(Site site, const volatile void *pointer, const void *global = nullptr)
{
    const void *generic = const_cast<const void *>(pointer);
    unsigned arrived = __activemask();

    record(site, arrived, __isShared(generic), (unsigned) __cvta_generic_to_shared(generic), global);
#if __CUDA_ARCH__ >= 900
    bool remote = __isClusterShared(generic) && !__isShared(generic);

    if (__any_sync(arrived, remote))
        record(unmodelled(site, "an access to another block of the cluster"), arrived, remote, 0, nullptr);
#endif
}

template <typename T>
__device__ const char *
signature_with()
{
    return __PRETTY_FUNCTION__;
}

template <typename T, size_t... Dimension>
__device__ Array
describe_array(const char *name, T &array, std::index_sequence<Dimension...>)
{
    using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;

    return { this_launch().id,
             name,
             signature_with<Element>(),
             (unsigned) __cvta_generic_to_shared((const void *) &array) % BLOCK_WINDOW_BYTES,
             sizeof(T),
             sizeof(Element),
             sizeof...(Dimension),
             { std::extent<T, Dimension>::value... } };
}

template <typename T>
BANKSIM_MARK_ void
mark_array(const char *name, T &array)
{
    static_assert(!std::is_pointer<T>::value,
                  "BANKSIM_ARRAY needs the array's shape: pass *(float (*)[ROWS][COLUMNS]) pointer");
    record_array(__activemask(),
                 describe_array(name, array, std::make_index_sequence<std::rank<T>::value>()));
}

#else /* a __host__ __device__ function records nothing on the host */

template <typename... Any>
BANKSIM_MARK_ void
mark_address(const Any &...)
{
}

template <typename... Any>
BANKSIM_MARK_ void
mark_array(const Any &...)
{
}

#endif

/* A type moves in pieces as wide as its alignment allows: a float3 in three, a float4 in one. */
template <typename T>
BANKSIM_MARK_ T &
mark_plain(Site site, T &element)
{
    site.width_bytes = alignof(T) < 16 ? alignof(T) : 16;
    for (unsigned offset = 0; offset < sizeof(T); offset += site.width_bytes)
        mark_address(site, reinterpret_cast<const volatile char *>(&element) + offset);
    return element;
}

template <typename T>
BANKSIM_MARK_ T &
mark_row(Site site, T &first_element)
{
    mark_address(site, &first_element);
    return first_element;
}

/* Shared memory computes only on 32-bit integers, and exchanges no less than 32 bits. */
template <bool COMPUTES, typename T>
BANKSIM_MARK_ T &
mark_atomic(Site site, T &element)
{
    const char *loop = "this atomic is a compare-and-swap loop, whose rounds the tracing header cannot see";
    bool is_native = COMPUTES ? std::is_integral<T>::value && sizeof(T) == 4 : sizeof(T) >= 4;

    return is_native ? mark_plain(site, element) : mark_row(unmodelled(site, loop), element);
}

template <typename T>
BANKSIM_MARK_ T
mark_shuffle(Site site, T value)
{
    for (unsigned offset = 0; offset < sizeof(T); offset += 4)
        mark_address(site, 0U);
    return value;
}

/* ---- Writing the trace ---- */

/* A trace that lacks launches would pass for a whole one, so a failure ends the program. */
[[noreturn]] inline void
fail(const std::string &what, const char *why)
{
    fprintf(stderr, "banksim_trace: %s: %s\n", what.c_str(), why);
    exit(EXIT_FAILURE);
}

inline void
append_to_trace(const std::string &text)
{
    static const char *setting = getenv("BANKSIM_TRACE_FILE");
    static const std::string path = setting != nullptr ? setting : "banksim.trace";
    static FILE *file = fopen(path.c_str(), "w");

    if (file == nullptr || fputs(text.c_str(), file) == EOF || fflush(file) != 0)
        fail("cannot write " + path, strerror(errno));
}

inline std::string
escaped(const std::string &text)
{
    std::string result;

    for (unsigned char c : text) {
        char code[4];

        snprintf(code, sizeof code, c <= ' ' || c == '%' ? "%%%02X" : "%c", c);
        result += code;
    }
    return result;
}

inline std::string
field(const char *key, const std::vector<Count> &numbers)
{
    std::string text;

    for (Count number : numbers)
        text += (text.empty() ? std::string(" ") + key + "=" : ",") + std::to_string(number);
    return text;
}

/* A table, brought to the host. */
struct Result {
    std::string name;
    unsigned sm, capacity;
    Count n_missing;
    std::vector<Request> requests;
    std::vector<Array> arrays;
    std::map<const char *, std::string> texts;

    std::string array_line(const Array &array) const
    {
        const std::string &signature = texts.at(array.signature);
        size_t start = signature.find("T = ") + 4;

        return "array " + escaped(texts.at(array.name)) + field("base", { array.base_bytes }) +
               field("bytes", { array.size_bytes }) +
               " type=" + escaped(signature.substr(start, signature.find_first_of(";]", start) - start)) +
               field("element", { array.element_bytes }) +
               field("shape", { array.shape, array.shape + array.rank }) + "\n";
    }

    std::string mnemonic(const Site &site) const
    {
        const std::string &stem = texts.at(site.what);
        unsigned bits = 8 * site.width_bytes;

        /* Before sm_80 adding 1 is an addition like any other. */
        return (sm < 80 && stem == "ATOMS.POPC.INC" ? "ATOMS.ADD" : stem) +
               (bits == 0 || bits == 32 ? "" : (bits < 32 ? ".U" : ".") + std::to_string(bits));
    }

    static std::string lanes(const Request &request)
    {
        std::string text;

        for (unsigned lane = 0; lane < WARP_LANES && request.site.kind != SITE_UNMODELLED; lane++) {
            bool active = request.active >> lane & 1;

            text += active ? " " + std::to_string(request.shared[lane]) : " -";
            if (active && request.site.kind == SITE_COPY)
                text += ":" + std::to_string(request.global[lane]);
        }
        return text;
    }

    static std::string unmodelled_line(Count count, const std::string &text)
    {
        return "note unmodelled" + field("count", { count }) + " text=" + escaped(text) + "\n";
    }

    /* Sorted, so that equal runs write equal files. */
    std::string request_lines(const std::vector<const Request *> &of_launch) const
    {
        std::map<std::tuple<std::string, unsigned, std::string, std::string>, Count> sorted;
        std::string text, file, what, addresses;
        unsigned line;

        for (const Request *request : of_launch)
            sorted[std::make_tuple(texts.at(request->site.file), request->site.line, mnemonic(request->site),
                                   lanes(*request))] += request->repeats;
        for (const auto &entry : sorted) {
            std::tie(file, line, what, addresses) = entry.first;
            std::string at = file + ":" + std::to_string(line);

            text += addresses.empty()
                        ? unmodelled_line(entry.second, at + ": " + what)
                        : what + " at=" + escaped(at) + field("n", { entry.second }) + addresses + "\n";
        }
        return text;
    }

    std::string launch_lines(const std::vector<const Request *> &of_launch) const
    {
        const Launch &launch = of_launch.front()->launch;
        std::string text = "kernel " + escaped(name) +
                           field("grid", { launch.grid.x, launch.grid.y, launch.grid.z }) +
                           field("block", { launch.block.x, launch.block.y, launch.block.z }) +
                           field("shared", { launch.shared_bytes }) + "\n";

        for (const Array &array : arrays)
            text += array.launch_id == launch.id ? array_line(array) : "";
        return text + request_lines(of_launch);
    }

    void write() const
    {
        std::map<Count, std::vector<const Request *>> launches;
        std::string text = "arch sm_" + std::to_string(sm) + "\n";

        for (const Request &request : requests)
            launches[request.launch.id].push_back(&request);
        for (const auto &launch : launches)
            text += launch_lines(launch.second);
        if (launches.empty())
            text += "kernel " + escaped(name) + "\n";
#ifdef __CUDACC_DEBUG__
        text += "note unknown text=" +
                escaped("built with -G, where recording can split a divergent warp's requests") + "\n";
#endif
        if (n_missing > 0) {
            std::string problem = "the trace buffer is full at " + std::to_string(capacity) +
                                  " distinct requests; raise BANKSIM_TRACE_CAPACITY";

            fprintf(stderr, "banksim_trace: %s: %llu requests are missing: %s\n", name.c_str(), n_missing,
                    problem.c_str());
            text += unmodelled_line(n_missing, problem);
        }
        append_to_trace(text);
    }
};

/* ---- Around a launch ---- */

inline unsigned
capacity_setting()
{
    const char *text = getenv("BANKSIM_TRACE_CAPACITY");
    char *end = nullptr;
    Count value = text != nullptr ? strtoull(text, &end, 10) : DEFAULT_CAPACITY;

    if (value < 1 || value > MAX_CAPACITY || (end != nullptr && *end != '\0'))
        fail(std::string("BANKSIM_TRACE_CAPACITY=") + text, "expected a number from 1 to 67108864");
    return (unsigned) value;
}

/* The current_table of each translation unit that includes this header. */
inline std::vector<const void *> &
table_symbols()
{
    static std::vector<const void *> all;

    return all;
}

static const bool symbol_is_listed = (table_symbols().push_back(&current_table), true);

/* Records all marked accesses on the current device for as long as it lives. */
class Recording
{
  public:
    explicit Recording(const std::string &name) : turn(one_at_a_time())
    {
        result.name = name;
        result.capacity = table.capacity = capacity_setting();
        for (table.n_slots = 1024; table.n_slots < 2 * table.capacity;)
            table.n_slots *= 2;
        check(cudaDeviceSynchronize());
        check(cudaMalloc(&table.slots, table.n_slots * sizeof(Slot)));
        check(cudaMalloc(&table.requests, table.capacity * sizeof(Request)));
        check(cudaMalloc(&device_table, sizeof table));
        check(cudaMemset(table.slots, 0, table.n_slots * sizeof(Slot)));
        check(cudaMemcpy(device_table, &table, sizeof table, cudaMemcpyHostToDevice));
        set_table(device_table);
    }

    ~Recording()
    {
        check(cudaPeekAtLastError());
        check(cudaDeviceSynchronize());
        set_table(nullptr);
        fetch_result();
        result.write();
        cudaFree(table.slots);
        cudaFree(table.requests);
        cudaFree(device_table);
    }

  private:
    std::lock_guard<std::mutex> turn;
    Result result = {};
    Table table = {}, *device_table = nullptr;

    static std::mutex &one_at_a_time()
    {
        static std::mutex mutex;

        return mutex;
    }

    void check(cudaError_t status) const
    {
        if (status != cudaSuccess)
            fail(result.name, cudaGetErrorString(status));
    }

    void set_table(Table *pointer) const
    {
        for (const void *symbol : table_symbols())
            check(cudaMemcpyToSymbol(symbol, &pointer, sizeof pointer));
        check(cudaDeviceSynchronize());
    }

    template <typename T> std::vector<T> fetch(const T *on_device, size_t count) const
    {
        std::vector<T> copy(count);

        check(cudaMemcpy(copy.data(), on_device, count * sizeof(T), cudaMemcpyDeviceToHost));
        return copy;
    }

    /* A byte at a time, since what lies beyond its end may not be there to read. */
    void fetch_text(const char *literal)
    {
        if (result.texts.count(literal) != 0)
            return;
        std::string &text = result.texts[literal];

        while (char c = fetch(literal++, 1).front())
            text += c;
    }

    void fetch_result()
    {
        int device, major, minor;

        check(cudaGetDevice(&device));
        check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
        check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device));
        result.sm = 10 * major + minor;
        collect_repeats<<<table.n_slots / 256, 256>>>(device_table);
        check(cudaPeekAtLastError());
        check(cudaDeviceSynchronize());
        table = fetch(device_table, 1).front();
        result.n_missing = table.n_missing;
        result.requests = fetch(table.requests, std::min(table.n_requests, table.capacity));
        result.arrays.assign(table.arrays, table.arrays + std::min(table.n_arrays, +MAX_ARRAYS));
        for (const Request &request : result.requests) {
            fetch_text(request.site.what);
            fetch_text(request.site.file);
        }
        for (const Array &array : result.arrays) {
            fetch_text(array.name);
            fetch_text(array.signature);
        }
    }
};

} /* namespace banksim */

#endif

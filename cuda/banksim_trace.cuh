/* Records a kernel's shared-memory accesses as a banksim text trace. Copy this one file anywhere; it needs
 * C++14 and the CUDA runtime. docs/tracing-header.md is its manual.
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
 * SPDX-License-Identifier: MIT */
#pragma once

/* Each of these wraps a shared element and is that element: read it, assign to it or take its address. */
#define BANKSIM_LOAD(...) BANKSIM_WRAP_(plain, "LDS", __VA_ARGS__)
#define BANKSIM_STORE(...) BANKSIM_WRAP_(plain, "STS", __VA_ARGS__)
#define BANKSIM_UPDATE(...) BANKSIM_STORE(BANKSIM_LOAD(__VA_ARGS__))
#define BANKSIM_ATOMIC_ADD(...) BANKSIM_WRAP_(arithmetic, "ATOMS.ADD", __VA_ARGS__)
#define BANKSIM_ATOMIC_INC(...) BANKSIM_WRAP_(arithmetic, "ATOMS.POPC.INC", __VA_ARGS__)
#define BANKSIM_ATOMIC_EXCH(...) BANKSIM_WRAP_(plain, "ATOMS.EXCH", __VA_ARGS__)
#define BANKSIM_ATOMIC_CAS(...) BANKSIM_WRAP_(plain, "ATOMS.CAS", __VA_ARGS__)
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

#define BANKSIM_SITE_(mnemonic) (::banksim::Site{ __FILE__, mnemonic, __LINE__, 0 })
#define BANKSIM_WRAP_(how, mnemonic, ...) (::banksim::mark_##how(BANKSIM_SITE_(mnemonic), (__VA_ARGS__)))
#define BANKSIM_SHUFFLE(...) (::banksim::mark_shuffle(BANKSIM_SITE_("SHFL"), (__VA_ARGS__)))
/* Statements, for inline PTX. The shared address is a pointer or a 32-bit shared-space address. */
#define BANKSIM_ACCESS(mnemonic, ...) ::banksim::mark_address(BANKSIM_SITE_(mnemonic), __VA_ARGS__)
#define BANKSIM_CP_ASYNC(mnemonic, ...) ::banksim::mark_address(BANKSIM_SITE_(mnemonic), __VA_ARGS__)
#define BANKSIM_ARRAY(...) ::banksim::mark_array(#__VA_ARGS__, (__VA_ARGS__))
#define BANKSIM_LAUNCH(name, ...)                                                                            \
    do {                                                                                                     \
        ::banksim::Recording banksim_recording_(name);                                                       \
        __VA_ARGS__;                                                                                         \
    } while (0)

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace banksim
{

using Count = unsigned long long;

constexpr unsigned WARP_LANES = 32, MAX_ARRAYS = 64, MAX_RANK = 8, MAX_TEXT_BYTES = 4096;
constexpr unsigned DEFAULT_CAPACITY = 1U << 18, MAX_CAPACITY = 1U << 26;
constexpr Count GLOBAL_BASE_ALIGNMENT_BYTES = 1024;

/* The strings are literals in device memory. */
struct Site {
    const char *file;
    const char *mnemonic; /* NULL for an atomic that the compiler turns into a loop */
    unsigned line;
    unsigned width_bytes; /* 0 when the mnemonic is complete */
};

struct Request {
    Count count;
    Site site;
    unsigned active;
    bool is_copy;
    unsigned shared[WARP_LANES];
    Count global[WARP_LANES];
};

struct Array {
    const char *name;
    const char *signature; /* of signature_with<element type>() */
    unsigned base_bytes, size_bytes, element_bytes, rank, shape[MAX_RANK];
};

/* A hash table of the distinct requests, so that memory follows a kernel's variety and not its length.
 * A slot is 0, or a hash in its high half and in its low half an index into `requests` or PENDING. */
struct Table {
    Count *slots;
    Request *requests;
    unsigned n_slots, capacity;
    unsigned n_requests, n_arrays;
    Count n_dropped;
    uint3 grid, block;
    unsigned shared_bytes;
    Array arrays[MAX_ARRAYS];
};

constexpr unsigned PENDING = ~0U, NO_ROOM = ~1U;

/* ---- On the device ---- */

/* One per translation unit, since device variables are not linked together without -rdc. */
static __device__ Table *current_table;

__device__ inline unsigned
lane_id()
{
    unsigned lane;

    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

/* One lane's part of a request. All lanes of `active` call each method together. */
struct Access {
    Site site;
    unsigned active, shared;
    Count global;
    bool is_copy;

    __device__ int leader() const
    {
        return __ffs(active) - 1;
    }

    /* Makes the copies of different tiles equal, and keeps their place within cache lines. */
    __device__ void rebase_global()
    {
        Count lowest = global;

        for (unsigned rest = active; rest != 0; rest &= rest - 1)
            lowest = min(lowest, __shfl_sync(active, global, __ffs(rest) - 1));
        global -= lowest - lowest % GLOBAL_BASE_ALIGNMENT_BYTES;
    }

    __device__ unsigned hash() const
    {
        unsigned own = shared ^ (unsigned) global * 0x85ebca6bU, sum = site.line * 0xc2b2ae35U ^ active;

        for (unsigned rest = active; rest != 0; rest &= rest - 1) {
            sum = (sum ^ __shfl_sync(active, own, __ffs(rest) - 1)) * 0x9e3779b1U;
            sum ^= sum >> 15;
        }
        return sum | 1U << 31;
    }

    __device__ bool equals(const volatile Request &other) const
    {
        unsigned lane = lane_id();
        bool same = other.site.file == site.file && other.site.mnemonic == site.mnemonic &&
                    other.site.line == site.line && other.site.width_bytes == site.width_bytes &&
                    other.active == active && other.shared[lane] == shared &&
                    (!is_copy || other.global[lane] == global);

        return __all_sync(active, same);
    }

    __device__ void write(Request &request) const
    {
        request.shared[lane_id()] = shared;
        request.global[lane_id()] = global;
        request.site = site;
        request.active = active;
        request.is_copy = is_copy;
        request.count = 0;
        __threadfence();
        __syncwarp(active);
    }
};

__device__ inline void
describe_launch(Table *table)
{
    table->grid = make_uint3(gridDim.x, gridDim.y, gridDim.z);
    table->block = make_uint3(blockDim.x, blockDim.y, blockDim.z);
    asm("mov.u32 %0, %%total_smem_size;" : "=r"(table->shared_bytes));
}

struct Probe {
    unsigned slot, index;
    bool is_new;
};

/* From `slot` on, the next entry with this hash, or else a new one that the caller must fill and publish. */
__device__ inline Probe
probe(Table *table, unsigned hash, unsigned slot)
{
    for (unsigned tries = 0; tries < table->n_slots; tries++, slot++) {
        Count *place = &table->slots[slot % table->n_slots];
        Count entry = *(volatile Count *) place;

        if (entry == 0 && *(volatile unsigned *) &table->n_requests >= table->capacity) {
            __threadfence(); /* the request that filled the table may be this very one */
            entry = *(volatile Count *) place;
            if (entry == 0)
                break;
        }
        if (entry == 0)
            entry = atomicCAS(place, 0, (Count) hash << 32 | PENDING);
        if (entry == 0) {
            __threadfence();
            unsigned index = atomicAdd(&table->n_requests, 1);

            return { slot, index < table->capacity ? index : NO_ROOM, true };
        }
        if (entry >> 32 != hash)
            continue;
        while ((unsigned) entry == PENDING)
            entry = *(volatile Count *) place;
        return { slot, (unsigned) entry, false };
    }
    return { slot, NO_ROOM, false };
}

/* The index of the request in the table, or NO_ROOM. */
__device__ inline unsigned
find_or_add(Table *table, const Access &access)
{
    unsigned hash = access.hash();
    bool leads = lane_id() == access.leader();
    Probe found = { hash };

    for (unsigned tries = 0; tries < table->n_slots; tries++, found.slot++) {
        if (leads)
            found = probe(table, hash, found.slot);
        unsigned index = __shfl_sync(access.active, found.index, access.leader());

        if (__any_sync(access.active, found.is_new)) {
            if (index != NO_ROOM)
                access.write(table->requests[index]);
            if (leads && index == 0)
                describe_launch(table);
            if (leads)
                atomicExch(&table->slots[found.slot % table->n_slots], (Count) hash << 32 | index);
            return index;
        }
        if (index == NO_ROOM || access.equals(table->requests[index]))
            return index;
    }
    return NO_ROOM;
}

/* `arrived` are the lanes that reached the access together; they also leave together, so that recording
 * does not split the warp's next request. */
static __device__ __noinline__ void
record(Site site, unsigned arrived, bool in_shared, unsigned shared, const void *global)
{
    Table *table = current_table;
    Access access = { site, __ballot_sync(arrived, in_shared), shared, (Count) global, global != nullptr };

    if (table != nullptr && in_shared) {
        access.is_copy = __any_sync(access.active, access.is_copy);
        if (access.is_copy)
            access.rebase_global();
        unsigned index = find_or_add(table, access);

        if (lane_id() == access.leader())
            atomicAdd(index == NO_ROOM ? &table->n_dropped : &table->requests[index].count, 1);
    }
    __syncwarp(arrived);
}

static __device__ __forceinline__ void
mark_address(Site site, unsigned shared_address, const void *global = nullptr)
{
    record(site, __activemask(), true, shared_address, global);
}

/* Lanes whose pointer is not into shared memory take no part. */
static __device__ __forceinline__ void
mark_address(Site site, const volatile void *pointer, const void *global = nullptr)
{
    const void *generic = const_cast<const void *>(pointer);

    record(site, __activemask(), __isShared(generic), (unsigned) __cvta_generic_to_shared(generic), global);
}

/* A type moves in pieces as wide as its alignment allows: a float3 in three, a float4 in one. */
template <typename T>
static __device__ __forceinline__ T &
mark_plain(Site site, T &element)
{
    site.width_bytes = alignof(T) < 16 ? alignof(T) : 16;
    for (unsigned offset = 0; offset < sizeof(T); offset += site.width_bytes)
        mark_address(site, reinterpret_cast<const volatile char *>(&element) + offset);
    return element;
}

/* Only 32-bit integers have arithmetic atomics in shared memory. */
template <typename T>
static __device__ __forceinline__ T &
mark_arithmetic(Site site, T &element)
{
    if (std::is_integral<T>::value && sizeof(T) == 4)
        return mark_plain(site, element);
    site.mnemonic = nullptr;
    mark_address(site, &element);
    return element;
}

template <typename T>
static __device__ __forceinline__ T &
mark_row(Site site, T &first_element)
{
    mark_address(site, &first_element);
    return first_element;
}

template <typename T>
static __device__ __forceinline__ T
mark_shuffle(Site site, T value)
{
    for (unsigned offset = 0; offset < sizeof(T); offset += 4)
        mark_address(site, 0U);
    return value;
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

    return { name,
             signature_with<Element>(),
             (unsigned) __cvta_generic_to_shared((const void *) &array),
             sizeof(T),
             sizeof(Element),
             sizeof...(Dimension),
             { std::extent<T, Dimension>::value... } };
}

template <typename T>
static __device__ void
mark_array(const char *name, T &array)
{
    Table *table = current_table;
    unsigned place = threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z;
    unsigned arrived = __activemask();

    if (table != nullptr && place == 0) {
        Array described = describe_array(name, array, std::make_index_sequence<std::rank<T>::value>());
        unsigned i = 0;

        while (i < table->n_arrays && table->arrays[i].base_bytes != described.base_bytes)
            i++;
        if (i == table->n_arrays && i < MAX_ARRAYS)
            table->arrays[table->n_arrays++] = described;
    }
    __syncwarp(arrived);
}

static __global__ void
copy_text(char *to, const char *from)
{
    unsigned i = 0;

    for (; i < MAX_TEXT_BYTES - 1 && from[i] != '\0'; i++)
        to[i] = from[i];
    to[i] = '\0';
}

/* ---- On the host ---- */

/* A trace that lacks launches would pass for a whole one, so a failure ends the program. */
[[noreturn]] inline void
fail(const std::string &what, const char *why)
{
    fprintf(stderr, "banksim_trace: %s: %s\n", what.c_str(), why);
    exit(EXIT_FAILURE);
}

inline void
check(cudaError_t status, const std::string &what)
{
    if (status != cudaSuccess)
        fail(what, cudaGetErrorString(status));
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

inline void
append_to_trace(const std::string &text)
{
    static const char *setting = getenv("BANKSIM_TRACE_FILE");
    static const std::string path = setting != nullptr ? setting : "banksim.trace";
    static FILE *file = fopen(path.c_str(), "w");

    if (file == nullptr || fputs(text.c_str(), file) == EOF || fflush(file) != 0)
        fail("cannot write " + path, strerror(errno));
}

/* What one launch left in the table, with its strings brought to the host. */
struct Result {
    std::string name;
    unsigned sm;
    Table table;
    std::vector<Request> requests;
    std::map<const char *, std::string> texts;

    std::string kernel_lines() const
    {
        auto commas = [](uint3 size) {
            return std::to_string(size.x) + "," + std::to_string(size.y) + "," + std::to_string(size.z);
        };
        std::string lines = "arch sm_" + std::to_string(sm) + "\nkernel " + escaped(name);

        if (table.n_requests > 0)
            lines += " grid=" + commas(table.grid) + " block=" + commas(table.block) +
                     " shared=" + std::to_string(table.shared_bytes);
        return lines + "\n";
    }

    std::string array_line(const Array &array) const
    {
        const std::string &signature = texts.at(array.signature);
        size_t start = signature.find("T = ") + 4;
        std::string type = signature.substr(start, signature.find_first_of(";]", start) - start);
        std::string line = "array " + escaped(texts.at(array.name)) +
                           " base=" + std::to_string(array.base_bytes) +
                           " bytes=" + std::to_string(array.size_bytes) + " type=" + escaped(type) +
                           " element=" + std::to_string(array.element_bytes);

        for (unsigned i = 0; i < array.rank; i++)
            line += (i == 0 ? " shape=" : ",") + std::to_string(array.shape[i]);
        return line + "\n";
    }

    std::string mnemonic(const Site &site) const
    {
        unsigned bits = 8 * site.width_bytes;
        std::string suffix = bits == 0 || bits == 32 ? "" : (bits < 32 ? ".U" : ".") + std::to_string(bits);
        std::string stem = texts.at(site.mnemonic);

        /* Before sm_80 adding 1 is an addition like any other. */
        return (sm < 80 && stem == "ATOMS.POPC.INC" ? "ATOMS.ADD" : stem) + suffix;
    }

    static std::string lanes(const Request &request)
    {
        std::string text;

        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            bool active = request.active >> lane & 1;

            text += active ? " " + std::to_string(request.shared[lane]) : " -";
            if (active && request.is_copy)
                text += ":" + std::to_string(request.global[lane]);
        }
        return text;
    }

    static std::string note_line(Count count, const std::string &text)
    {
        return "note unmodelled count=" + std::to_string(count) + " text=" + escaped(text) + "\n";
    }

    /* Sorted, so that equal runs write equal files. */
    std::string request_lines() const
    {
        std::map<std::tuple<std::string, unsigned, std::string, std::string>, Count> sorted;
        std::map<std::string, Count> loops;
        std::string lines;

        for (const Request &request : requests) {
            const Site &site = request.site;
            const std::string &file = texts.at(site.file);

            if (site.mnemonic == nullptr)
                loops[file + ":" + std::to_string(site.line)] += request.count;
            else
                sorted[std::make_tuple(file, site.line, mnemonic(site), lanes(request))] += request.count;
        }
        for (const auto &entry : sorted)
            lines += std::get<2>(entry.first) + " at=" + escaped(std::get<0>(entry.first)) + ":" +
                     std::to_string(std::get<1>(entry.first)) + " n=" + std::to_string(entry.second) +
                     std::get<3>(entry.first) + "\n";
        for (const auto &loop : loops)
            lines += note_line(loop.second, loop.first + ": this atomic is a compare-and-swap loop, "
                                                         "whose rounds the tracing header cannot see");
        return lines;
    }

    void write() const
    {
        std::string text = kernel_lines();

        for (unsigned i = 0; i < table.n_arrays; i++)
            text += array_line(table.arrays[i]);
        text += request_lines();
#ifdef __CUDACC_DEBUG__
        text += "note unknown text=" +
                escaped("built with -G, where recording can split a divergent warp's requests") + "\n";
#endif
        if (table.n_dropped > 0) {
            std::string problem = "the trace buffer is full at " + std::to_string(table.capacity) +
                                  " distinct requests; raise BANKSIM_TRACE_CAPACITY";

            fprintf(stderr, "banksim_trace: %s: %llu requests are missing: %s\n", name.c_str(),
                    table.n_dropped, problem.c_str());
            text += note_line(table.n_dropped, problem);
        }
        append_to_trace(text);
    }
};

/* What Recording needs from each translation unit that includes this header. */
struct Unit {
    cudaError_t (*set_table)(Table *table);
    void (*copy_text)(char *to, const char *from);
};

inline std::vector<Unit> &
units()
{
    static std::vector<Unit> all;

    return all;
}

static cudaError_t
set_table_here(Table *table)
{
    return cudaMemcpyToSymbol(current_table, &table, sizeof table);
}

static void
copy_text_here(char *to, const char *from)
{
    copy_text<<<1, 1>>>(to, from);
}

static const bool unit_is_listed = (units().push_back({ set_table_here, copy_text_here }), true);

/* Records all marked accesses on the current device for as long as it lives. */
class Recording
{
  public:
    explicit Recording(const std::string &name) : turn(one_at_a_time())
    {
        Table &table = result.table;

        result.name = name;
        table.capacity = capacity_setting();
        for (table.n_slots = 1024; table.n_slots < 2 * table.capacity;)
            table.n_slots *= 2;
        check(cudaDeviceSynchronize(), "before " + name);
        table.slots = allocate<Count>(table.n_slots);
        table.requests = allocate<Request>(table.capacity);
        device_table = allocate<Table>(1);
        device_text = allocate<char>(MAX_TEXT_BYTES);
        check(cudaMemset(table.slots, 0, table.n_slots * sizeof(Count)), name);
        check(cudaMemcpy(device_table, &table, sizeof table, cudaMemcpyHostToDevice), name);
        set_table(device_table);
    }

    ~Recording()
    {
        check(cudaPeekAtLastError(), result.name);
        check(cudaDeviceSynchronize(), result.name);
        set_table(nullptr);
        fetch_result();
        result.write();
        for (void *block : blocks)
            cudaFree(block);
    }

  private:
    std::lock_guard<std::mutex> turn;
    Result result = {};
    Table *device_table;
    char *device_text;
    std::vector<void *> blocks;

    static std::mutex &one_at_a_time()
    {
        static std::mutex mutex;

        return mutex;
    }

    template <typename T> T *allocate(size_t count)
    {
        T *block;

        check(cudaMalloc(&block, count * sizeof(T)), "no room for the trace buffer");
        blocks.push_back(block);
        return block;
    }

    void set_table(Table *table) const
    {
        for (const Unit &unit : units())
            check(unit.set_table(table), result.name);
        check(cudaDeviceSynchronize(), result.name);
    }

    void fetch_text(const char *literal)
    {
        char text[MAX_TEXT_BYTES];

        if (literal == nullptr || result.texts.count(literal) != 0)
            return;
        units().front().copy_text(device_text, literal);
        check(cudaMemcpy(text, device_text, sizeof text, cudaMemcpyDeviceToHost), result.name);
        result.texts[literal] = text;
    }

    void fetch_result()
    {
        Table &table = result.table;
        int device, major, minor;

        check(cudaGetDevice(&device), result.name);
        check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), result.name);
        check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device), result.name);
        result.sm = 10 * major + minor;
        check(cudaMemcpy(&table, device_table, sizeof table, cudaMemcpyDeviceToHost), result.name);
        result.requests.resize(std::min(table.n_requests, table.capacity));
        check(cudaMemcpy(result.requests.data(), table.requests, result.requests.size() * sizeof(Request),
                         cudaMemcpyDeviceToHost),
              result.name);
        for (const Request &request : result.requests) {
            fetch_text(request.site.file);
            fetch_text(request.site.mnemonic);
        }
        for (unsigned i = 0; i < table.n_arrays; i++) {
            fetch_text(table.arrays[i].name);
            fetch_text(table.arrays[i].signature);
        }
    }
};

} /* namespace banksim */

#endif

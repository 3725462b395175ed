/* Launches the kernels on which the time model is scored. `scored` repeats each, for `banksim validate
 * --time`, and checks that a family's members agree. `scored once` only launches each, for the counters and
 * for a prediction. */
#include "tensor_kernels.cuh"

namespace
{

constexpr size_t N_WORDS = 1 << 26;
constexpr int N_REPEATS = 11;

float *out, *in;
bool is_once;

/* Each word is a float, and also two halves, of either sign and below 1. */
__global__ void
fill(unsigned *words)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, bits = i * 2654435761U;

    words[i] = ((bits ^ bits >> 15) * 2246822519U & 0x83ff83ff) | 0x38003800;
}

__global__ void
add_up(unsigned *sum, const unsigned *words)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    atomicAdd(sum, words[i] * (2 * i + 1));
}

template <typename Kernel, typename... Arguments>
void
run_family(const char *name, std::vector<Kernel> members, dim3 grid, int block, size_t shared_bytes,
           Arguments... arguments)
{
    std::vector<unsigned> sums;

    for (Kernel kernel : members) {
        check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
        if (!is_once)
            check_cuda(cudaMemset(out, 0, N_WORDS * sizeof *out));
        for (int i = 0; i < (is_once ? 1 : N_REPEATS); i++)
            kernel<<<grid, block, shared_bytes>>>(out, arguments...);
        check_cuda(cudaGetLastError());
        if (is_once)
            continue;

        DeviceArray<unsigned> sum(1);

        add_up<<<N_WORDS / 256, 256>>>(sum, (const unsigned *) out);
        sums.push_back(sum.to_host()[0]);
        check_result(sums.back() == sums.front() && sums.back() != 0, name);
    }
}

#define FAMILY(kernel, grid, block, n, ...)                                                                  \
    run_family<void (*)(float *, const float *, int)>(#kernel, { __VA_ARGS__ }, grid, block, 0, in, n)

template <int DEPTH, int... PITCHES>
void
run_wgmma(int n)
{
    auto map = [&](half *matrix) {
        return hopper::tensor_map(matrix, n, DEPTH, 128, 64, CU_TENSOR_MAP_SWIZZLE_128B);
    };

    run_family<void (*)(float *, CUtensorMap, CUtensorMap, int)>(
        "wgmma_gemm", { wgmma_gemm<DEPTH, PITCHES>... }, dim3(n / 128, n / 128), 256,
        sizeof(WgmmaShared<128>), map((half *) in), map((half *) in + n * DEPTH), n);
}

} // namespace

int
main(int argc, char **)
{
    is_once = argc > 1;
    require_gpu();
    check_cuda(cudaMalloc(&out, N_WORDS * sizeof *out));
    check_cuda(cudaMalloc(&in, N_WORDS * sizeof *in));
    if (!is_once)
        fill<<<N_WORDS / 256, 256>>>((unsigned *) in);

    FAMILY(channels_last, dim3(256, 32), 256, 16384, channels_last<64>, channels_last<72>, channels_last<65>);
    FAMILY(small_transpose, dim3(16, 16), 1024, 512, small_transpose<32>, small_transpose<33>);
    FAMILY(split_fields, 16384, 256, 1 << 22, split_fields<8>, split_fields<9>);
    FAMILY(matrix_vector, 1024, 128, 512, matrix_vector<32>, matrix_vector<33>);
    FAMILY(fft, 2048, 256, 0, fft<PLAIN>, fft<PADDED>, fft<SWIZZLED>);
    FAMILY(tree_scan, 4096, 512, 0, tree_scan<PLAIN>, tree_scan<PADDED>);
    FAMILY(row_filter, 264, 64, 16, row_filter<64>, row_filter<68>, row_filter<65>);
    FAMILY(time_warp, 528, 32, 16, time_warp<33>, time_warp<34>);
    FAMILY(n_body, 512, 256, 2048, n_body<8>, n_body<4>, n_body<3>);
    FAMILY(nearest_centre, 2048, 128, 128, nearest_centre<32>, nearest_centre<36>, nearest_centre<33>);
    FAMILY(polynomial, 4096, 128, 256, polynomial<16>, polynomial<17>);
    FAMILY(row_softmax, 768, 128, 0, row_softmax<32>, row_softmax<36>, row_softmax<33>);
    FAMILY(sort_eights, 1024, 256, 0, sort_eights<PLAIN>, sort_eights<PADDED>);
    FAMILY(dice, 792, 256, 1024, dice<1>, dice<32>);
    FAMILY(mma_gemm, dim3(24, 24), 128, 3072, mma_gemm<PLAIN>, mma_gemm<PADDED>, mma_gemm<SWIZZLED>);
    run_wgmma<256, 128, 144, 136>(4096);
    run_wgmma<2048, 128, 136>(4096);
    check_cuda(cudaDeviceSynchronize());
}

/* Launches every kernel of kernels.cu, for `banksim validate --time`, and checks that a family's members
 * agree. */
#include "../examples/host.cuh"
#include "kernels.cu"

#include <random>

namespace
{

using Kernel = void (*)(float *, const float *, int);

struct Family {
    const char *name;
    dim3 grid, block;
    int size;
    bool members_agree;
    std::vector<Kernel> members;
};

constexpr int N_LAUNCHES = 2;
constexpr size_t N_FLOATS = 2 * 2048 * 2048;

const Family families[] = {
    { "matmul",
      { 48, 48 },
      { 32, 32 },
      1536,
      true,
      { matmul<32>, matmul<33>, matmul<36>, matmul<40>, matmul<48> } },
    { "jacobi", 2112, { 32, 8 }, 128, true, { jacobi<32>, jacobi<33>, jacobi<34>, jacobi<36>, jacobi<40> } },
    { "blur", 1584, 64, 64, true, { blur<64>, blur<65>, blur<68>, blur<72>, blur<80> } },
    { "orbits", 1584, 128, 256, true, { orbits<32>, orbits<33> } },
    { "sgemm_parts",
      { 16, 16 },
      256,
      2048,
      false,
      { sgemm_parts<true, true, true>, sgemm_parts<false, true, true>, sgemm_parts<false, false, true>,
        sgemm_parts<true, true, false>, sgemm_parts<false, false, false> } },
};

bool
run(const Family &family, const float *in)
{
    std::vector<float> expected;

    for (Kernel kernel : family.members) {
        DeviceArray<float> out(N_FLOATS);

        for (int i = 0; i < N_LAUNCHES; i++)
            kernel<<<family.grid, family.block>>>(out, in, family.size);

        std::vector<float> got = out.to_host();

        if (expected.empty())
            expected = got;
        if (family.members_agree && got != expected) {
            fprintf(stderr, "the kernels of %s disagree\n", family.name);
            return false;
        }
    }
    return true;
}

} // namespace

int
main()
{
    std::vector<float> values(N_FLOATS);
    std::mt19937 random(1);
    bool agree = true;

    require_gpu();
    for (float &value : values)
        value = std::uniform_real_distribution<float>(-1, 1)(random);

    DeviceArray<float> in(values);

    for (const Family &family : families)
        agree &= run(family, in);
    return agree ? 0 : EXIT_WRONG_RESULT;
}

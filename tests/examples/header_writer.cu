/* Drives the host half of the tracing header with a made-up table, so that it runs without a GPU. */
#define BANKSIM_TRACE
#include "banksim_trace.cuh"

int
main()
{
    static const char file[] = "my 100% kernel.cu", mnemonic[] = "LDS";
    banksim::Result result = { "two words", 86 };
    banksim::Request column = { 5, { file, mnemonic, 12, 8 }, 0xffff };

    for (unsigned lane = 0; lane < banksim::WARP_LANES; lane++)
        column.shared[lane] = 128 * lane;
    result.table.capacity = banksim::capacity_setting();
    result.table.n_dropped = 7;
    result.requests = { column, column };
    result.texts = { { file, file }, { mnemonic, mnemonic } };
    result.write();
}

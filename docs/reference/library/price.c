/* Finds the least padding that lets a warp read a column of a 32 x 32 float tile without conflicts.
 *
 *     cc price.c $(pkg-config --cflags --libs banksim) */
#include <banksim.h>

#include <inttypes.h>
#include <stdio.h>

int
main(void)
{
    BanksimError *error = NULL;
    BanksimInstruction *load = banksim_instruction_new("LDS", "sm_90", &error);

    for (unsigned pad = 0; load != NULL; pad++) {
        uint32_t addresses[BANKSIM_LANES];
        BanksimCost cost;

        for (unsigned lane = 0; lane < BANKSIM_LANES; lane++)
            addresses[lane] = lane * (32 + pad) * sizeof(float);
        if (!banksim_price(load, BANKSIM_ALL_LANES, addresses, NULL, &cost, &error))
            break;
        printf("pad %u: %" PRIu64 " wavefronts\n", pad, cost.wavefronts);
        if (cost.conflicts == 0)
            break;
    }
    banksim_instruction_free(load);
    if (error == NULL)
        return 0;
    fprintf(stderr, "%s\n", error->message);
    banksim_error_free(error);
    return 1;
}

/* Prices a layout at several paddings, with the program's flags. */
#include <banksim.h>
#include <stdio.h>

int
main(void)
{
    BanksimSource *source = banksim_source_layout(
        "block(128); __shared__ half tile[64][64 + PAD]; ldmatrix_x4(tile[lane % 16][lane / 16 * 8]);");
    BanksimError *error = NULL;

    for (int pad = 0; pad <= 16 && error == NULL; pad += 8) {
        char define[32];
        const char *flags[] = { define, "--gpu=h100", NULL };

        snprintf(define, sizeof define, "-DPAD=%d", pad);

        BanksimResult *result = banksim_run(source, "predict", flags, &error);

        if (result != NULL)
            printf("PAD=%d: %.0f cycles, %.0f blocks per SM\n", pad,
                   banksim_result_number(result, "total.cycles"),
                   banksim_result_number(result, "kernels[0].blocks_per_sm"));
        else
            fprintf(stderr, "%s\n", error->message);
        banksim_result_free(result);
    }
    int status = error != NULL ? error->code : 0;

    banksim_error_free(error);
    banksim_source_free(source);
    return status;
}

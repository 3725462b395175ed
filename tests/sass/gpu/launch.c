/* Launches a cubin's kernels on the GPU, one for each line of a list: KERNEL GRID BLOCK SMEM ARGS.
 * The arguments are those of `banksim predict`, and ">FILE" is a buffer whose first 2 KiB are saved
 * afterwards. A tensor map has two dimensions, and its keys come in the order of encode_map(). */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 32 << 20,
    SAVED_BYTES = 2048,
    MAX_ARGUMENTS = 16,
};

#define CHECK(call) require((call) == CUDA_SUCCESS, #call)

static CUdeviceptr buffers[MAX_ARGUMENTS];
static char contents[BUFFER_BYTES];

static void
require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "launch: %s failed\n", what);
        exit(1);
    }
}

static CUdeviceptr
fill_buffer(unsigned index, const char *text)
{
    if (!buffers[index])
        CHECK(cuMemAlloc(&buffers[index], BUFFER_BYTES));
    CHECK(cuMemsetD8(buffers[index], 0, BUFFER_BYTES));
    if (text[0] == '@') {
        FILE *file = fopen(text + 1, "rb");

        require(file != NULL, text);
        CHECK(cuMemcpyHtoD(buffers[index], contents, fread(contents, 1, BUFFER_BYTES, file)));
        fclose(file);
    }
    return buffers[index];
}

static unsigned long long
argument_value(unsigned index, const char *text)
{
    if (strchr("_@>", text[0]))
        return fill_buffer(index, text);
    if (!strchr(text, '.'))
        return strtoll(text, NULL, 0);

    union {
        float real;
        unsigned bits;
    } number = { strtof(text, NULL) };

    return number.bits;
}

static void
encode_map(unsigned index, const char *text, CUtensorMap *map)
{
    char type[8], swizzle[8], data[64] = "_";
    unsigned long long width, height;
    cuuint32_t box[2], steps[2] = { 1 };

    require(sscanf(text,
                   "tensormap(type=%7s size=%llux%llu box=%ux%u steps=1x%u swizzle=%7[^ )] data=%63[^)]",
                   type, &width, &height, &box[0], &box[1], &steps[1], swizzle, data) >= 7,
            text);

    int bits = atoi(type + 1), span = atoi(swizzle);
    CUtensorMapDataType code = bits == 8    ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                               : bits == 16 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                            : CU_TENSOR_MAP_DATA_TYPE_UINT32;

    CHECK(cuTensorMapEncodeTiled(map, code, 2, (void *) fill_buffer(index, data),
                                 (cuuint64_t[]){ width, height }, (cuuint64_t[]){ width * bits / 8 }, box,
                                 steps, 0, span == 128 ? 3 : span / 32, 0, 0));
}

static void
save_buffer(unsigned index, const char *path)
{
    FILE *file = fopen(path, "wb");

    CHECK(cuMemcpyDtoH(contents, buffers[index], SAVED_BYTES));
    require(file && fwrite(contents, SAVED_BYTES, 1, file) == 1 && fclose(file) == 0, path);
}

static void
launch(CUmodule module, const char *line)
{
    char name[512], grid_text[32], block_text[32], list[512], *texts[MAX_ARGUMENTS];
    unsigned grid[3] = { 1, 1, 1 }, block[3] = { 1, 1, 1 }, shared_bytes, n = 0;
    unsigned long long values[MAX_ARGUMENTS];
    _Alignas(128) CUtensorMap maps[MAX_ARGUMENTS];
    void *pointers[MAX_ARGUMENTS];
    CUfunction kernel;

    if (line[0] == '#' ||
        sscanf(line, "%511s %31s %31s %u %511[^\n]", name, grid_text, block_text, &shared_bytes, list) != 5)
        return;
    sscanf(grid_text, "%u,%u,%u", &grid[0], &grid[1], &grid[2]);
    sscanf(block_text, "%u,%u,%u", &block[0], &block[1], &block[2]);
    for (char *text = strtok(list, ","); text && n < MAX_ARGUMENTS; text = strtok(NULL, ","), n++) {
        texts[n] = text;
        if (text[0] == 't') {
            encode_map(n, text, &maps[n]);
            pointers[n] = &maps[n];
            continue;
        }
        values[n] = argument_value(n, text);
        pointers[n] = &values[n];
    }
    require(cuModuleGetFunction(&kernel, module, name) == CUDA_SUCCESS, name);
    CHECK(cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes));
    CHECK(cuLaunchKernel(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes, NULL,
                         pointers, NULL));
    require(cuCtxSynchronize() == CUDA_SUCCESS, name);
    for (unsigned i = 0; i < n; i++)
        if (texts[i][0] == '>')
            save_buffer(i, texts[i] + 1);
}

int
main(int argc, char **argv)
{
    CUcontext context;
    CUmodule module;
    char line[2048];

    require(argc == 3, "usage: launch CUBIN LIST; reading the arguments");

    FILE *list = fopen(argv[2], "r");

    require(list != NULL, argv[2]);
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoad(&module, argv[1]));
    while (fgets(line, sizeof line, list))
        launch(module, line);
    fclose(list);
    return 0;
}

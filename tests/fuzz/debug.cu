// The seeds of the debug target. The first also has the parameters of the arguments target.
//   nvcc -arch=sm_90 -cubin -G debug.cu -o inputs/debug/dwarf
//   nvcc -arch=sm_90 -cubin -lineinfo debug.cu -o inputs/debug/lineinfo
struct Shape {
    short sides[2];
    float *scale;
};

struct alignas(64) Map {
    long words[16];
};

extern "C" __global__ void
kernel(int *data, int n, Shape shape, const __grid_constant__ Map map)
{
    __shared__ Shape shapes[4][8];
    extern __shared__ int dynamic[];
    int *second = dynamic + n;

    *data = shapes[n][0].sides[1] + *second;
}

// One product of a sparse matrix with a vector, a row to a lane. products.rs explains the slices.
#include "config.cuh"
#include "prelude.cuh"

constexpr u32 BLOCK_SIZE = 256;

struct Product {
    const u64* starts;
    const u32* targets;
    const double* shares;
    const double* vector;
    double* products;
    const u32* probes;
    const double* weights; // one for each span
    double* totals;        // one for each span and probe
    u64 rows, probe_count, total_count;
};

// Rounded twice, as on the CPU.
__device__ inline double add_product(double sum, double left, double right) {
    return __dadd_rn(sum, __dmul_rn(left, right));
}

__device__ inline double row_times_vector(const Product& job, u64 row) {
    const u64 end = job.starts[row / SLICE + 1] * SLICE;
    double sum = 0;
    for (u64 entry = job.starts[row / SLICE] * SLICE + row % SLICE; entry < end; entry += SLICE)
        sum = add_product(sum, job.shares[entry], job.vector[job.targets[entry]]);
    return sum;
}

__device__ inline void gather(const Product& job, u64 total) {
    const double weight = job.weights[total / job.probe_count];
    const double value = job.vector[job.probes[total % job.probe_count]];
    if (weight > 0)
        job.totals[total] = add_product(job.totals[total], weight, value);
}

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) product(const Product job) {
    const u64 index = thread_index();
    if (index < job.rows)
        job.products[index] = row_times_vector(job, index);
    if (index < job.total_count)
        gather(job, index);
}

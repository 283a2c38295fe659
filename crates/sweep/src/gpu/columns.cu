// Stores the columns of a page, for a user's function to read.
#include "functions.cuh"

struct Arguments {
    Functions functions;
    u64* columns;
};

extern "C" __global__ void __launch_bounds__(BLOCK_SIZE) store_columns(const Arguments job) {
    job.functions.for_each_input([&](u32 x) {
        const Place place = job.functions.place(x);
        for (u32 column = 0; column < 2; column++)
            job.columns[2 * (x - job.functions.first_input) + column] = place.columns[column];
        return true;
    });
}

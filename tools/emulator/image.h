// What the stand-in compiler hands to the stand-in driver, in place of a cubin or PTX.
#pragma once
#include <cstddef>

// A shared library of `library_bytes` follows it.
struct Image {
    static constexpr unsigned MAGIC = 0x554d45;

    unsigned magic = MAGIC;
    bool is_ptx = false;
    int architecture = 0; // 90 for sm_90
    int cuda_version = 0; // 12060 for 12.6
    size_t library_bytes = 0;
};

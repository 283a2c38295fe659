// The SHA-256 (FIPS 180-4) of each soup's seed, which is a root and an index in decimal.
#include "prelude.cuh"

struct Hashing {
    const u8* root;
    // Eight words for each soup.
    u32* hashes;
    u64 first;
    u32 root_bytes;
    u32 soups;
};

__constant__ u32 ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

__device__ inline u32 rotated(u32 word, u32 bits) {
    return __funnelshift_r(word, word, bits);
}

__device__ inline void compress(u32 (&state)[8], u32 (&words)[16]) {
    u32 v[8];
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        v[i] = state[i];
#pragma unroll
    for (u32 round = 0; round < 64; round++) {
        if (round >= 16) {
            const u32 far = words[(round + 1) % 16];
            const u32 near = words[(round + 14) % 16];
            words[round % 16] += (rotated(far, 7) ^ rotated(far, 18) ^ far >> 3) +
                                 words[(round + 9) % 16] +
                                 (rotated(near, 17) ^ rotated(near, 19) ^ near >> 10);
        }
        const u32 choice = (v[4] & v[5]) | (~v[4] & v[6]);
        const u32 majority = (v[0] & v[1]) | (v[2] & (v[0] | v[1]));
        const u32 sum = v[7] + (rotated(v[4], 6) ^ rotated(v[4], 11) ^ rotated(v[4], 25)) + choice +
                        ROUND_CONSTANTS[round] + words[round % 16];
#pragma unroll
        for (u32 i = 7; i > 0; i--)
            v[i] = v[i - 1];
        v[4] += sum;
        v[0] = sum + (rotated(v[1], 2) ^ rotated(v[1], 13) ^ rotated(v[1], 22)) + majority;
    }
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        state[i] += v[i];
}

extern "C" __global__ void __launch_bounds__(128) hash_seeds(const Hashing job) {
    if (thread_index() >= job.soups)
        return;
    // The last digit comes first.
    u8 digits[20];
    u32 bytes = job.root_bytes;
    u64 rest = job.first + thread_index();
    do {
        digits[bytes++ - job.root_bytes] = '0' + rest % 10;
        rest /= 10;
    } while (rest != 0);

    u32 state[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                    0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    // After the seed come a set bit, zeros, and its length in the last eight bytes of a block.
    const u32 blocks = (bytes + 8) / 64 + 1;
#pragma unroll 1
    for (u32 block = 0; block < blocks; block++) {
        u32 words[16] = {};
#pragma unroll
        for (u32 i = 0; i < 64; i++) {
            const u32 at = 64 * block + i;
            const u32 byte = at < job.root_bytes ? job.root[at]
                             : at < bytes        ? digits[bytes - 1 - at]
                                                 : u32(at == bytes) << 7;
            words[i / 4] = words[i / 4] << 8 | byte;
        }
        if (block + 1 == blocks)
            words[15] = 8 * bytes;
        compress(state, words);
    }
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        job.hashes[8 * thread_index() + i] = state[i];
}

"""Times sweeps of wide arguments beside the same work on 32 bits, and searches for constants."""

from timing import Statemill, argument_parser, print_header, print_row

ROOT = "y = as_float(K - (as_uint(v) >> 1)); y * (1.5f - 0.5f * v * y * y)"
HASH = "x ^= x >> 16; x *= M; x ^= x >> 15; x *= 0x735a2d97; x ^ x >> 15"
SHORT_HASH = "x ^= x >> 8; x = x * M & 0xffff; x ^= x >> 7; x = x * 0xdb2d & 0xffff; x ^ x >> 9"


def pairs(bits: int) -> dict[str, list[str]]:
    """Each job on one float or integer, and on 2^bits wider inputs."""
    one = f"--arguments 'float b' --inputs 0x30000000..{0x3000_0000 + 2 ** min(bits, 30):#x}"
    two = f"--arguments 'float a, float b' --inputs b=1..2 --inputs a={0x3F80_0000:#x}.."
    two += f"{0x3F80_0000 + 2 ** (bits - 23):#x}"
    # This costs one operation, and is no constant.
    own_a = "a = b + 1; "
    jobs = {
        "Compare, two floats": "compare --expect differ '{0}a / b' '{0}a * (1 / b)'",
        "Error, two floats": "error '{0}sqrtf(a * a + b * b)' --reference '{0}sqrt(a * a + b * b)'",
        "Histogram, two floats": "histogram '{0}b / (a + b)'",
    }
    division = "compare --expect differ '{0}n / 7' '{0}n * 4908534053ull >> 35'"
    return {
        name: [f"{job.format(own_a)} {one}", f"{job.format('')} {two}"]
        for name, job in jobs.items()
    } | {
        "Compare, uint64_t": [
            division.format("uint64_t n = x + 0x100000000; ") + f" --inputs ..2^{min(bits, 32)}",
            division.format("") + f" --arguments 'uint64_t n' --inputs 2^33..{2**33 + 2**bits}",
        ]
    }


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    options = parser.parse_args()
    is_gpu = options.device == "gpu"
    statemill = Statemill(
        options.statemill, "--device gpu" if is_gpu else "--device cpu --threads 1"
    )
    print_header("Job", "Inputs a second, 32 bits", "Wider", "Ratio of costs")
    for name, lines in pairs(35 if is_gpu else 28).items():
        narrow, wide = (statemill(f"sweep {line}").answer["run"]["rate"] for line in lines)
        print_row(name, narrow, wide, narrow / wide)

    print_header("Search", "Candidates", "Seconds", "Candidates a day")
    searches = {
        "Inverse square root": f"error '{ROOT}' --reference '1 / sqrt(v)' --arguments 'float v' "
        "--inputs 1..4 --vary K=0x5f300000..0x5f400000 --minimize max_relative.error",
        "Hash of 16 bits": f"avalanche --bits 16 '{SHORT_HASH}' --vary M=0x8000..0x9000",
    }
    if is_gpu:
        searches["Hash of 32 bits"] = f"avalanche '{HASH}' --vary M=0x21f0aaa0..0x21f0aab0"
    for name, line in searches.items():
        answer = statemill(f"sweep {line}").answer
        candidates, seconds = answer["candidates"], answer["run"]["seconds"]
        print_row(name, candidates, seconds, 86_400 * candidates / seconds)


if __name__ == "__main__":
    main()

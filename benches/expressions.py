"""Times sweeps on one core beside the C loops that a user would write, which must agree."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import argument_parser, print_header, print_row, require_agreement

FLAGS = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# Without this, gcc turns a clamp into branches and does not vectorize it.
FLAGS += ["-fno-thread-jumps", "-fno-tree-pre"]
PRELUDE = """
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
typedef union { uint32_t u; float f; } Word;
typedef union { int64_t i; double d; } Wide;
static inline float as_float(uint32_t u) { return (Word){.u = u}.f; }
static inline uint32_t as_uint(float f) { return (Word){.f = f}.u; }
static inline float bf16(float v) {
    uint32_t u = as_uint(v);
    return as_float(v == v ? (u + 0x7fff + (u >> 16 & 1)) & 0xffff0000 : 0x7fc00000);
}
static inline uint32_t rotl32(uint32_t v, int n) { return v << n | v >> (32 - n); }
#define BITS(v) _Generic(v, float: as_uint(v), default: v)
"""
# Rows with 32-bit counts are what a compiler vectorizes best.
COMPARE = """
    uint32_t count = 0;
    for (uint32_t x = row, n = 0; n < 65536; n++, x++)
        count += BITS(first(x)) != BITS(second(x));
    result += count;
"""
# In three loops, each of which vectorizes. Errors are in the order of their bits.
ERROR = """
    for (uint32_t x = row, piece = 0; piece < 64; piece++, x += 1024) {
        double values[1024], references[1024];
        for (uint32_t n = 0; n < 1024; n++)
            values[n] = first(x + n);
        for (uint32_t n = 0; n < 1024; n++)
            references[n] = second(x + n);
        int64_t worst = (Wide){.d = result}.i;
        for (uint32_t n = 0; n < 1024; n++) {
            int64_t binade = (Wide){.d = references[n]}.i & 0x7ff0000000000000;
            binade = binade > 897ll << 52 ? binade : 897ll << 52;
            double density = (Wide){.i = (2046ll << 52) - binade + (23ll << 52)}.d;
            int64_t error = (Wide){.d = fabs(values[n] - references[n]) * density}.i;
            worst = error > worst ? error : worst;
        }
        result = (Wide){.i = worst}.d;
    }
"""
HISTOGRAM = """
    static uint64_t bins[1024];
    for (uint32_t x = row, n = 0; n < 65536; n++, x++)
        bins[(int)(first(x) * 1024)]++;
    result = bins[0];
"""
LOOPS = {"compare": COMPARE, "error": ERROR, "histogram": HISTOGRAM}


@dataclass
class Job:
    """Two functions of `x`, or one for a histogram, as statements that end in a value."""

    kind: str
    first: str
    second: str = "0"
    start: int = 0
    count: int = 1 << 31
    flags: tuple[str, ...] = ()


V = "float v = as_float(x); "
CLAMP = "a = a > -128 ? a : -128; (int)(a < 127 ? a : 127)"
LOWBIAS = "x ^= x >> 16; x *= 0x7feb352du; x ^= x >> 15; x *= 0x846ca68bu; x ^= x >> 16; "
UNDONE = "x ^= x >> 16; x *= 0x43021123u; x ^= x >> 15 ^ x >> 30; x *= 0x1d69e2a5u; x ^ x >> 16"
SPLITMIX = (
    "uint64_t z = x + 0x9e3779b97f4a7c15ull; z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull; "
    "z = (z ^ z >> 27) * 0x94d049bb133111ebull; (uint32_t)(z ^ z >> 31)"
)
PAIR = "float a = as_float(x >> 16 << 16), b = as_float(x << 16); "
EXP = V + (
    "float k = rintf(v * 1.442695f), r = fmaf(k, -0.6931472f, v); "
    "float p = fmaf(fmaf(fmaf(0.0083f, r, 0.0419f), r, 0.16667f), r, 0.49999f); "
    "p = fmaf(fmaf(p, r, 1), r, 1); "
    "as_float(as_uint(p) + ((int)k << 23))"
)
MURMUR = "x ^= x >> 16; x *= 0x85ebca6bu; x ^= x >> 13; x *= 0xc2b2ae35u; x ^= x >> 16; "
POPCOUNT = (
    "x -= x >> 1 & 0x55555555; x = (x & 0x33333333) + (x >> 2 & 0x33333333); "
    "(int)(((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24)"
)
RSQRT = V + "float y = as_float(0x5f3759df - (x >> 1)); y * (1.5f - 0.5f * v * y * y)"
LOG = (
    "int e = (int)(x - 0x3f3504f3) >> 23; "
    "float m = as_float(x - (e << 23)), s = (m - 1) / (m + 1); "
    "e * 0.6931472f + 2 * s * (1 + s * s * (0.33333f + s * s * 0.2f))"
)
MODERATE: dict[str, Any] = {"start": 0x3800_0000, "count": 1 << 27}
JOBS = {
    "int8 quantizers": Job(
        "compare",
        V + "float a = rintf(v * 20); " + CLAMP,
        V + "float a = floorf(v * 20 + 0.5f); " + CLAMP,
    ),
    "division by 7": Job("compare", "x / 7", "(uint32_t)((uint64_t)x * 613566757u >> 32)"),
    "hash and inverse": Job("compare", LOWBIAS + UNDONE, "x"),
    "splitmix64": Job("compare", SPLITMIX, "x", count=1 << 30),
    "pairs of bfloat16": Job(
        "compare", PAIR + "bf16(a / b)", PAIR + "bf16(a * bf16(1 / b))", 0x3000_0000, 1 << 29
    ),
    "polynomial exp, libmvec": Job(
        "error", EXP, V + "exp(v)", flags=("-ffast-math", "-lmvec"), **MODERATE
    ),
    "polynomial exp, libm": Job("error", EXP, V + "exp(v)", **MODERATE),
    "logarithm": Job("error", LOG, V + "log(v)", **MODERATE),
    "sine": Job("error", V + "v - v * v * v / 6", V + "sin(v)", **MODERATE),
    "tanh": Job("error", V + "v * (27 + v * v) / (27 + 9 * v * v)", V + "tanh(v)", **MODERATE),
    "inverse square root": Job("error", RSQRT, V + "1 / sqrt(v)", **MODERATE),
    "population count": Job("compare", POPCOUNT, "__builtin_popcount(x | 1)", count=1 << 30),
    "signed remainder": Job("compare", "(int)x % 1000", "(int)x - (int)x / 1024 * 1000"),
    "xorshift and rotation": Job(
        "compare", "x ^= x << 13; x ^= x >> 17; x ^ x << 5", "rotl32(x * 5, 7) * 9"
    ),
    "mean without overflow": Job(
        "compare",
        "uint32_t a = x * 3, b = ~x >> 1; (a & b) + ((a ^ b) >> 1)",
        "uint32_t a = x * 3, b = ~x >> 1; (uint32_t)(((uint64_t)a + b) / 2)",
    ),
    "division by 255": Job("compare", V + "v / 255", V + "v * (1.0f / 255)", 1 << 28, 1 << 30),
    "square roots": Job("compare", V + "sqrtf(v)", V + "v * (1 / sqrtf(v))", 1 << 28, 1 << 29),
    "smoothstep": Job(
        "compare", V + "v * v * (3 - 2 * v)", V + "3 * v * v - 2 * v * v * v", 0x3000_0000, 1 << 29
    ),
    "variable division": Job("compare", "x / (x >> 20 | 1)", "x / (x >> 20 | 3)", count=1 << 28),
    "integer to float": Job("compare", "(float)x", "(float)(x >> 8) * 256"),
    "scattered histogram": Job("histogram", MURMUR + "(x >> 8) * 0x1p-24f", count=1 << 29),
}


def in_c(name: str, text: str) -> str:
    """`text` as a macro, so that its value keeps its type."""
    return f"#define {name}(input) ({{ uint32_t given = input, x = given; {text}; }})\n"


def timed(command: list[str]) -> tuple[float, str]:
    """The least processor time of two runs, and the output."""
    times = []
    for _ in range(2):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times), output


def time_c(job: Job, end: int, folder: Path) -> tuple[float, float]:
    """The time at the better of the compiler's two widths of vector, and the answer."""
    source = folder / "loop.c"
    source.write_text(
        PRELUDE
        + in_c("first", job.first)
        + in_c("second", job.second)
        + "int main(void) { double result = 0;\n"
        + f"for (uint64_t row = {job.start}; row < {end}; row += 65536) {{{LOOPS[job.kind]}}}\n"
        + 'printf("%.17g", result); }'
    )
    has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    results = []
    for width in [[], ["-mprefer-vector-width=512"]][: 1 + has_avx512]:
        program = str(folder / "loop")
        subprocess.run(["cc", *FLAGS, *width, source, "-o", program, *job.flags, "-lm"], check=True)
        results.append(timed([program]))
    seconds, output = min(results)
    return seconds, float(output)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--scale", type=float, default=1, help="the share of the inputs to take")
    options = parser.parse_args()
    print_header("Job", "C, ns an input", "Ours", "Speed-up")
    for name, job in JOBS.items():
        if options.only not in name:
            continue
        count = int(job.count * options.scale)
        with tempfile.TemporaryDirectory() as folder:
            theirs, expected = time_c(job, job.start + count, Path(folder))
        second = {"compare": [job.second], "error": ["--reference", job.second], "histogram": []}
        command = [
            str(options.statemill),
            "sweep",
            job.kind,
            job.first,
            *second[job.kind],
            "--json",
        ]
        inputs = f"--inputs={job.start:#x}..{job.start + count:#x}"
        ours, output = timed([*command, inputs, "--device=cpu", "--threads=1"])
        answer = json.loads(output)
        found = answer.get("differ", answer.get("counts", [0])[0])
        found = answer["max_ulp"]["error"] if job.kind == "error" else found
        # Fast maths also rewrites the function that is measured.
        if "-ffast-math" not in job.flags:
            require_agreement(name, expected, found, 1e-6)
        print_row(name, 1e9 * theirs / count, 1e9 * ours / count, theirs / ours)


if __name__ == "__main__":
    main()

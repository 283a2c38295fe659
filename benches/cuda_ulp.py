"""Prints the true worst error of CUDA's functions on this machine's GPU."""

from timing import Statemill, argument_parser, print_header, print_row

# From the CUDA C++ Programming Guide, which counts from the correctly rounded result.
DOCUMENTED_ULP = {
    "expf": 2,
    "exp2f": 2,
    "expm1f": 1,
    "logf": 1,
    "log2f": 1,
    "log10f": 2,
    "log1pf": 1,
    "sinf": 2,
    "cosf": 2,
    "tanf": 4,
    "atanf": 2,
    "tanhf": 2,
    "erff": 2,
    "erfcf": 4,
}
# These have too many inputs, and are sampled.
SAMPLED = {
    "powf(a, b)": ("float a, float b", 4),
    "atan2f(a, b)": ("float a, float b", 3),
    "hypotf(a, b)": ("float a, float b", 3),
    "exp(v)": ("double v", 1),
    "log(v)": ("double v", 1),
    "sin(v)": ("double v", 2),
    "sinh(v)": ("double v", 2),
    "tanh(v)": ("double v", 1),
}


def main() -> None:
    statemill = Statemill(argument_parser(__doc__).parse_args().statemill, "--device gpu")
    print_header(
        "Function", "Documented", "True worst ULP", "At the input", "Misrounded", "Seconds"
    )
    whole = {f"{name}(v)": ("float v", bound) for name, bound in DOCUMENTED_ULP.items()}
    for call, (arguments, bound) in (whole | SAMPLED).items():
        line = "sweep error --samples 2^32 --seed 1" if call in SAMPLED else "sweep error"
        answer = statemill(line, call, "--reference", call, "--arguments", arguments).answer
        worst, share = answer["max_ulp"], answer["misrounded"] / answer["inputs"]
        print_row(
            f"`{call.partition('(')[0]}`",
            bound,
            f"{worst['error']:.4f}",
            f"`{worst['input']}`",
            f"{share:.2%}",
            answer["run"]["seconds"],
        )
    print(f"\n{answer['device_maths']}")


if __name__ == "__main__":
    main()

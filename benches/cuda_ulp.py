"""Prints the true worst error of CUDA's single-precision functions on this machine's GPU."""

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


def main() -> None:
    statemill = Statemill(argument_parser(__doc__).parse_args().statemill, "--device gpu")
    print_header(
        "Function", "Documented", "True worst ULP", "At the input", "Misrounded", "Seconds"
    )
    for name, bound in DOCUMENTED_ULP.items():
        reference = f"{name.removesuffix('f')}((double)as_float(x))"
        answer = statemill("sweep error", f"{name}(as_float(x))", "--reference", reference).answer
        worst, share = answer["max_ulp"], answer["misrounded"] / answer["inputs"]
        print_row(
            f"`{name}`",
            bound,
            f"{worst['error']:.4f}",
            f"`{worst['input']}`",
            f"{share:.2%}",
            answer["run"]["seconds"],
        )
    print(f"\n{answer['device_maths']}")


if __name__ == "__main__":
    main()

//! Closures, shared libraries and CUDA files.

use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::{Context, Device, Job, SplitJob};
use statemill_sweep::{Avalanche, Comparison, CudaSource, Function};

/// The inputs just above 1.0 on which `function` differs from `expression`.
fn differences(context: &Context, function: Function, expression: &str) -> u64 {
    let mut job = Comparison::new(function, expression.parse().unwrap());
    job.inputs = 0x3f80_0000..=0x3f90_0000;
    job.run(context, ()).unwrap().answer.differ
}

#[test]
fn a_closure_is_swept_up_to_the_last_input() {
    let mut job = Comparison::new(
        Function::from_fn("next", |x| x.saturating_add(1)),
        "x + 1".parse().unwrap(),
    );
    job.inputs = 0xffff_0001..=u32::MAX;
    let answer = job.run(&Context::new(), ()).unwrap().answer;
    assert_eq!((answer.differ, answer.first_difference), (1, Some(u32::MAX.into())));
}

#[test]
fn a_closure_only_resumes_with_a_fingerprint() {
    let folder = tempfile::tempdir().unwrap();
    let differ = |offset: u32, fingerprint: Option<&str>, checkpoint: &str| {
        let function = Function::from_fn("mine", move |x| x + offset);
        let function = fingerprint.into_iter().fold(function, Function::with_fingerprint);
        let job = Comparison::new(function, Function::default()).with_inputs(0..=9);
        let report = job.run_with_checkpoint(&Context::new(), (), &folder.path().join(checkpoint));
        report.ok().map(|report| report.answer.differ)
    };
    assert_eq!([0, 1].map(|offset| differ(offset, None, "a")), [Some(0), Some(10)]);
    assert_eq!([0, 1].map(|offset| differ(offset, Some("1"), "b")), [Some(0), Some(0)]);
    assert_eq!(differ(1, Some("2"), "b"), None);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_library_is_called_with_its_signature() {
    let load = |symbol, signature: Option<&str>| {
        // SAFETY: these are pure functions with these signatures.
        unsafe {
            Function::from_library(
                "libm.so.6".as_ref(),
                symbol,
                signature.map(|text| text.parse().unwrap()),
            )
        }
    };
    let context = Context::new();
    assert_eq!(differences(&context, load("sqrtf", None).unwrap(), "sqrtf(as_float(x))"), 0);
    assert_eq!(
        differences(&context, load("sqrt", Some("double(double)")).unwrap(), "sqrt(as_float(x))"),
        0
    );
    assert_eq!(differences(&context, load("floorf", None).unwrap(), "as_float(x)"), 1 << 20);
    assert_eq!(differences(&context, load("sqrt", None).unwrap(), "sqrt(as_float(x))"), 0);
    assert!(load("significandf", None).unwrap_err().to_string().contains("signature"));
    assert!(load("abs", None).unwrap_err().to_string().contains("libc.so"));
    assert!(load("no_such_thing", None).unwrap_err().to_string().contains("no_such_thing"));
}

mod a_cuda_function_gets_every_input {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mine.cu");
        std::fs::write(&path, "__device__ double halve(float v) { return v / 2; }").unwrap();
        let context = Context::new().with_device(Device::Gpu(0));
        let function = Function::from_cuda(&context, &CudaSource::new(&path, "halve")).unwrap();
        assert_eq!(differences(&context, function, "as_float(x) * 0.5"), 0);
        std::fs::write(
            &path,
            "#include \"factor.cuh\"\n__device__ int f(int n) { return FACTOR * n; }",
        )
        .unwrap();
        let [first, again, other] = [2, 2, 3].map(|factor| {
            std::fs::write(folder.path().join("factor.cuh"), format!("#define FACTOR {factor}"))
                .unwrap();
            Function::from_cuda(&context, &CudaSource::new(&path, "f")).unwrap()
        });
        assert_eq!(differences(&context, first.clone(), "2 * x"), 0);
        assert_eq!(differences(&context, other.clone(), "3 * x"), 0);
        let [first, again, other] =
            [(first, 1), (again, 2), (other, 2)].map(|(function, number)| {
                let share = Share::default().with_shard(Shard::new(number, 2).unwrap());
                let job = Comparison::new(function, Function::default()).with_inputs(0..=99);
                job.run_part(&context, (), &share).unwrap()
            });
        assert_eq!(Comparison::merge(&[first.clone(), again]).unwrap().answer.differ, 99);
        assert!(
            Comparison::merge(&[first, other]).unwrap_err().to_string().contains("fingerprint")
        );
        std::fs::write(&path, "__device__ int mix(float a, int n) { return int(a) * 77 + n; }")
            .unwrap();
        let arguments = "e4m3 a, int8_t n".parse().unwrap();
        let mut source = CudaSource::new(&path, "mix");
        source.arguments = Some(arguments);
        let same = "int mix(e4m3 a, int8_t n) { return (int)a * 77 + n; }".parse().unwrap();
        let [theirs, ours] =
            [Function::from_cuda(&context, &source).unwrap(), same].map(|function| {
                Avalanche::new(function).with_bits(14).run(&context, ()).unwrap().answer.counts
            });
        assert_eq!(theirs, ours);
    }
}

mod a_cuda_function_takes_wide_arguments {
    use statemill_sweep::Inputs;

    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mine.cu");
        std::fs::write(&path, "__device__ double ratio(double a, float b) { return a / b; }")
            .unwrap();
        let context = Context::new().with_device(Device::Gpu(0));
        let arguments = "double a, float b".parse().unwrap();
        let near = Function::with_arguments("a * (1.0 / b)", &arguments).unwrap();
        let same = Function::with_arguments("a / b", &arguments).unwrap();
        let mut source = CudaSource::new(&path, "ratio");
        source.arguments = Some(arguments);
        let [theirs, ours] =
            [Function::from_cuda(&context, &source).unwrap(), same].map(|function| {
                let job = Comparison::new(function, near.clone());
                let inputs = |text: &str| text.parse::<Inputs>().unwrap();
                let whole =
                    job.clone().with_inputs(inputs("a=3.0..3.00000000000001, b=1.5..1.5001"));
                let sample = job
                    .with_inputs(inputs("a=1.0..9.0, b=-5.0..-1.0"))
                    .with_samples(3000)
                    .with_seed(1);
                [whole, sample].map(|job| job.run(&context, ()).unwrap().answer.differ)
            });
        assert!(theirs == ours && !ours.contains(&0), "{theirs:?} and {ours:?}");
    }
}

mod a_cuda_function_of_halves_is_measured_in_halves {
    use statemill_sweep::ErrorSweep;

    use super::*;

    #[test]
    #[ignore = "needs a GPU, and the CUDA Toolkit's headers"]
    fn gpu_unemulated() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("mine.cu");
        std::fs::write(&path, "#include <cuda_fp16.h>\n__device__ __half product(__half a, __half b) { return __hmul(a, b); }").unwrap();
        let context = Context::new().with_device(Device::Gpu(0));
        let arguments = "half a, half b".parse().unwrap();
        let reference = Function::with_arguments("a * b", &arguments).unwrap();
        let mut source = CudaSource::new(&path, "product");
        source.arguments = Some(arguments);
        let job = ErrorSweep::new(Function::from_cuda(&context, &source).unwrap(), reference);
        let answer = job.with_exact(true).run(&context, ()).unwrap().answer;
        assert_eq!((answer.output_type, answer.correctly_rounded), ("half", Some(true)));
    }
}

mod a_cuda_file_is_compiled_as_nvcc_would {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_unemulated() {
        let (folder, context) =
            (tempfile::tempdir().unwrap(), Context::new().with_device(Device::Gpu(0)));
        let path = folder.path().join("mine.cu");
        let code = "__device__ float square(float v) { return v * v - 1.0f; }\n\
                    __device__ float third(float v) { return 3.0f / v; }\n\
                    __device__ double share(double a, long n) { return a / n; }\n\
                    __device__ long long twice(unsigned x) { return -2ll * x; }";
        std::fs::write(&path, code).unwrap();
        let load = |name, fast_math| {
            let mut source = CudaSource::new(&path, name);
            source.fast_math = fast_math;
            Function::from_cuda(&context, &source)
        };
        let differ = |name, fast_math, expression| {
            differences(&context, load(name, fast_math).unwrap(), expression)
        };
        assert_eq!(differ("square", false, "v = as_float(x); fmaf(v, v, -1.0f)"), 0);
        assert_ne!(differ("square", false, "v = as_float(x); v * v - 1.0f"), 0);
        assert_eq!(differ("third", false, "3.0f / as_float(x)"), 0);
        assert_ne!(differ("third", true, "3.0f / as_float(x)"), 0);
        assert_eq!(differ("twice", false, "-2ll * x"), 0);
        let arguments = "double a, int64_t n".parse().unwrap();
        let expression = Function::with_arguments("a / n", &arguments).unwrap();
        let mut source = CudaSource::new(&path, "share");
        source.arguments = Some(arguments);
        let job = Comparison::new(Function::from_cuda(&context, &source).unwrap(), expression);
        assert_eq!(job.with_samples(5_000_000).run(&context, ()).unwrap().answer.differ, 0);
        assert!(load("missing", false).unwrap_err().to_string().contains("missing"));
    }
}

mod the_devices_agree_on_arithmetic_and_not_on_their_maths {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_unemulated() {
        let differ = |expression: &str| {
            let mut job = Comparison::across_devices(&expression.parse().unwrap()).unwrap();
            job.inputs = 0x3f80_0001..=0x4100_0000;
            job.run(&Context::new(), ()).unwrap().answer.differ
        };
        assert_eq!(differ("sqrtf(as_float(x)) / 3.0f"), 0);
        assert_ne!(differ("expf(as_float(x))"), 0);
    }
}

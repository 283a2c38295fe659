//! Device functions from users' CUDA files.

use std::path::PathBuf;

use statemill_expr::c::Arguments;
use statemill_expr::tree::Builder;
use statemill_expr::{Format, Grid, Rounding, Type, cuda};
use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::{Buffer, Source, toolkits};
use statemill_runtime::stored::fingerprint;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Context, Error, Result};

use super::{Body, Fingerprint, Function};

const MAX_BYTES: usize = 16 << 20;
/// NVRTC has no such headers, and knows what they declare for devices, or `user.cu` declares it.
const EMPTY_HEADERS: [&str; 16] = [
    "assert.h",
    "cassert",
    "cfloat",
    "climits",
    "cmath",
    "cstdint",
    "cstdio",
    "cstdlib",
    "cuda.h",
    "cuda_runtime.h",
    "device_launch_parameters.h",
    "float.h",
    "limits.h",
    "math.h",
    "stdint.h",
    "stdio.h",
];
/// `type_code` in `user.cu` is a place in this list.
const TYPES: [Type; 6] = [Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64];
const FORMATS: [Format; 4] = [Format::Half, Format::Bfloat16, Format::E4m3, Format::E5m2];

/// A `__device__` function of one or two numbers in a CUDA file, and how to compile it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CudaSource {
    /// The file, which may hold only device code.
    pub path: PathBuf,
    /// The function's name. It must not be overloaded.
    pub function: String,
    /// Compile as with `nvcc --use_fast_math`. Multiplies and adds are fused either way.
    pub fast_math: bool,
    /// What the function is swept over, with one for each parameter.
    pub arguments: Option<Arguments>,
}

impl CudaSource {
    /// `function` in the file at `path`, with nvcc's defaults.
    pub fn new(path: impl Into<PathBuf>, function: impl Into<String>) -> Self {
        Self { path: path.into(), function: function.into(), fast_math: false, arguments: None }
    }

    fn options(&self) -> &'static str {
        if self.fast_math {
            "--use_fast_math"
        } else {
            "--fmad=true --ftz=false --prec-div=true --prec-sqrt=true"
        }
    }

    fn read(&self) -> Result<String> {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_:<>, ".contains(c);
        if self.function.is_empty() || !self.function.chars().all(is_in_name) {
            return Err(Error::input(format!(
                "{} is not the name of a function",
                quote(&self.function)
            )));
        }
        let name = self.path.display().to_string();
        let file = std::fs::File::open(&self.path).map_err(|error| Error::from(error).at(&name))?;
        let text = Text::new(&name, file).read_to_string(MAX_BYTES)?;
        if text.contains('\0') { Err(Error::input("it is not text").at(name)) } else { Ok(text) }
    }

    /// What a floating-point parameter and what an integer one gets of each argument, as CUDA C.
    fn operands(&self) -> Result<String> {
        let arguments = self.arguments.clone().map_or_else(|| "float v".parse(), Ok)?;
        let mut header = format!(
            "constexpr u32 OPERANDS = {};\ntemplate <u32> struct Operand;\n",
            arguments.all().len()
        );
        for (place, argument) in arguments.all().iter().enumerate() {
            let mut builder = Builder::default();
            let number = builder.argument(argument);
            let integer =
                if argument.ty.is_float() { builder.bits_of_argument(argument) } else { number };
            header += &format!("template <> struct Operand<{place}> {{\n");
            for (name, id) in [("number", number), ("integer", integer)] {
                let body = cuda::definitions(&builder.finish(&[id]));
                header += &format!(
                    "__device__ static auto {name}(const u64* columns, u32 high, u32 low) {{\n{body}}}\n"
                );
            }
            header += "};\n";
        }
        Ok(header)
    }

    fn source(&self, text: &str) -> Result<Source> {
        let name = self
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
        let source = cuda::add_operators(Source::new("user.cu", include_str!("../gpu/user.cu")))
            .header("order.cuh", include_str!("../gpu/order.cuh"))
            .header("statemill_operands.cuh", self.operands()?)
            .header(
                "statemill_user.cuh",
                format!(
                    "#line 1 \"{name}\"\n{text}\n\n#define STATEMILL_FUNCTION {}\n",
                    self.function
                ),
            );
        let folder = std::path::absolute(&self.path)?.parent().map(PathBuf::from);
        let folders = folder
            .into_iter()
            .chain(toolkits().map(|root| root.join("include")).filter(|folder| folder.is_dir()));
        let options = self
            .options()
            .split(' ')
            .chain(["--device-as-default-execution-space"])
            .map(String::from);
        let options =
            options.chain(folders.map(|folder| format!("--include-path={}", folder.display())));
        Ok(options.fold(
            EMPTY_HEADERS.into_iter().fold(source, |source, name| source.header(name, "")),
            Source::option,
        ))
    }
}

impl Function {
    /// Compiles `cuda` for the GPU of `context`. A sweep then runs that code.
    ///
    /// Without typed arguments, an integer parameter gets the input, and a floating-point one gets
    /// the `float` with the input's bits.
    pub fn from_cuda(context: &Context, cuda: &CudaSource) -> Result<Self> {
        let text = cuda.read()?;
        let gpu = Backend::only_gpu(context, "a CUDA file")?;
        let (source, code_fingerprint) = gpu
            .load_afresh(cuda.source(&text)?)
            .map_err(|error| Error::input(error).at(cuda.path.display()))?;
        let module = gpu.load(&source)?;
        let description = Buffer::<[u32; 2]>::zeroed(&gpu, 1)?;
        // SAFETY: the kernel writes two words.
        unsafe { module.kernel("statemill_type")?.enqueue(1, description.pointer()) }?;
        let [type_code, third] = description.read(1)?[0];
        let rounds_so = |&format: &Format| {
            Grid::of(Type::F32, Some(format)).round(1.0 / 3.0, Rounding::Nearest)
                == f64::from(f32::from_bits(third))
        };
        let file = cuda.path.file_name().unwrap_or_default().display();
        let name = format!(
            "{} of {file} (SHA-256 {:.12}), compiled with {}",
            cuda.function,
            fingerprint([&text]),
            cuda.options()
        );
        Ok(Self {
            format: FORMATS.into_iter().find(rounds_so),
            arguments: cuda.arguments.clone(),
            are_arguments_stated: cuda.arguments.is_some(),
            fingerprint: Fingerprint::Of(code_fingerprint),
            ..Self::new(name, TYPES[type_code as usize], Body::Cuda(source))
        })
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_files_with_standard_headers_and_our_names() {
        let text = "#include <cstdint>\n#include <math.h>\ntypedef int u32;\n\
                    namespace mine { __device__ float evaluate(float v) { return expf(v) * FLT_MIN + M_PI; } }\n\
                    template <class T> inline T twice(const std::uint32_t& x) noexcept { return 2 * x; }";
        for (function, fast_math) in [("mine::evaluate", false), ("twice<uint16_t>", true)] {
            assert_compiles(
                &CudaSource { fast_math, ..CudaSource::new("a\".cu", function) }
                    .source(text)
                    .unwrap(),
            );
        }
        let arguments = Some("half a, int8_t b".parse().unwrap());
        let source = CudaSource { arguments, ..CudaSource::new("b.cu", "scale") };
        assert_compiles(
            &source.source("float scale(float v, int n) { return ldexpf(v, n); }").unwrap(),
        );
    }
}

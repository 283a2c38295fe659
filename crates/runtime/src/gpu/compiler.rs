//! NVRTC, which turns CUDA C into machine code and needs no GPU for it.

use std::env;
use std::ffi::{CString, c_char};
use std::path::PathBuf;
use std::sync::OnceLock;

use cudarc::nvrtc::result::{self as nvrtc, NvrtcError};
use cudarc::nvrtc::sys;

use super::Source;
use crate::{Error, Result};

const OLDEST_MAJOR_VERSION: i32 = 12;
const HOW_TO_GET_IT: &str = "install the CUDA Toolkit, 12 or 13; or `pip install nvidia-cuda-nvrtc` \
                             and set CUDA_HOME to the package's nvidia/cu13 folder";

/// Proof that NVRTC is loaded.
#[derive(Clone, Copy, Debug)]
pub struct Compiler {
    version: (i32, i32),
}

impl Compiler {
    /// Loads NVRTC from the system's library path or from a toolkit folder.
    pub fn find() -> Result<Self> {
        static FOUND: OnceLock<Result<Compiler>> = OnceLock::new();
        FOUND.get_or_init(Self::load).clone()
    }

    fn load() -> Result<Self> {
        toolkits().flat_map(|root| [root.join("lib64"), root.join("lib")]).find_map(preload_from);
        // SAFETY: this only opens NVRTC. cudarc would panic on any other call without it.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::system("NVRTC, CUDA's run-time compiler, was not found")
                .with_help(HOW_TO_GET_IT));
        }
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are valid for a write.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(compiler_error)?;
        if major < OLDEST_MAJOR_VERSION {
            return Err(
                Error::system(format!("NVRTC {major}.{minor} is too old")).with_help(HOW_TO_GET_IT)
            );
        }
        Ok(Self { version: (major, minor) })
    }

    /// NVRTC's version, such as "13.0".
    pub fn version(self) -> String {
        format!("{}.{}", self.version.0, self.version.1)
    }

    /// The options that compile for a GPU of compute capability `(major, minor)`.
    pub(super) fn options((major, minor): (i32, i32)) -> [String; 2] {
        [format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++17".into()]
    }

    /// Compiles `source` to a cubin. PTX from a newer compiler would fail on an older driver.
    pub fn compile(self, source: &Source, capability: (i32, i32)) -> Result<Vec<u8>> {
        let c_string = |text| CString::new(text).expect("kernel sources hold no NUL");
        let (names, texts): (Vec<_>, Vec<_>) =
            source.files().map(|(name, text)| (c_string(name), c_string(text))).unzip();
        let program = Program::new(&names, &texts).map_err(compiler_error)?;
        let options = [&Self::options(capability)[..], &source.options].concat();
        // SAFETY: the program is live.
        if let Err(error) = unsafe { nvrtc::compile_program(program.0, &options) } {
            return Err(Error::system(format!(
                "NVRTC {} cannot compile {:?} for this GPU ({:?}):\n{}",
                self.version(),
                names[0],
                error.0,
                program.log()
            )));
        }
        program.cubin().map_err(compiler_error)
    }
}

fn compiler_error(error: NvrtcError) -> Error {
    Error::system(format!("NVRTC failed: {:?}", error.0))
}

static BUNDLED_TOOLKIT: OnceLock<PathBuf> = OnceLock::new();

/// Names a toolkit folder that came with the program, to be tried before the system's.
pub fn bundle_toolkit(folder: PathBuf) {
    BUNDLED_TOOLKIT.get_or_init(|| folder);
}

/// The folders that may hold a CUDA toolkit, best first.
pub fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    named.chain(BUNDLED_TOOLKIT.get().cloned()).chain(["/usr/local/cuda".into()])
}

/// Opens NVRTC by its full path and keeps it open, so that cudarc then finds it by name.
fn preload_from(folder: PathBuf) -> Option<()> {
    let names: Vec<_> = folder.read_dir().ok()?.flatten().map(|entry| entry.file_name()).collect();
    // NVRTC opens its builtins by name too, so they go first.
    for prefix in ["libnvrtc-builtins.so.", "libnvrtc.so."] {
        let name = names.iter().filter(|name| name.to_string_lossy().starts_with(prefix)).max()?;
        // SAFETY: NVIDIA's libraries have no initializers that can go wrong here.
        std::mem::forget(unsafe { libloading::Library::new(folder.join(name)) }.ok()?);
    }
    Some(())
}

/// A live NVRTC program.
struct Program(sys::nvrtcProgram);

impl Program {
    /// The first file is the main one, and the rest are its headers.
    fn new(names: &[CString], texts: &[CString]) -> Result<Self, NvrtcError> {
        let pointers = |strings: &[CString]| -> Vec<*const c_char> {
            strings.iter().map(|string| string.as_ptr()).collect()
        };
        let (names, texts) = (pointers(names), pointers(texts));
        let mut program = std::ptr::null_mut();
        // SAFETY: both lists hold the stated number of C strings after the first.
        let status = unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                texts[0],
                names[0],
                texts.len() as i32 - 1,
                texts[1..].as_ptr(),
                names[1..].as_ptr(),
            )
        };
        status.result().map(|()| Self(program))
    }

    fn log(&self) -> String {
        // SAFETY: the program is live.
        let log = unsafe { nvrtc::get_program_log(self.0) }.unwrap_or_default();
        String::from_utf8_lossy(bytemuck::cast_slice(&log)).trim_end_matches(['\0', '\n']).into()
    }

    fn cubin(&self) -> Result<Vec<u8>, NvrtcError> {
        let mut size = 0;
        // SAFETY: the program is live.
        unsafe { sys::nvrtcGetCUBINSize(self.0, &mut size) }.result()?;
        let mut cubin = vec![0u8; size];
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe { sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()) }.result()?;
        Ok(cubin)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { nvrtc::destroy_program(self.0) }.ok();
    }
}

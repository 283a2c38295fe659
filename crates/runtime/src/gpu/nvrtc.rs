//! One installed NVRTC. cudarc can only open the first that the system finds, which may not suit
//! the GPU.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Mutex;

use cudarc::nvrtc::sys::nvrtcProgram;
use libloading::Library;

use super::{CudaVersion, Source, toolkits};
use crate::{Error, Result};

/// Calls a function of NVRTC, and fails unless it succeeds. It needs `unsafe`.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $type:ty),*)) => {
        match $library.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name)) {
            Ok(function) => check(stringify!($name), function($($argument),*)),
            Err(error) => Err(Error::gpu(error)),
        }
    };
}

fn check(function: &str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::gpu(format!("{function} failed with code {status}"))),
    }
}

/// CUDA's run-time compiler, which needs no GPU.
pub(crate) struct Nvrtc {
    library: Library,
    pub path: PathBuf,
    pub version: CudaVersion,
    /// The compute capabilities that it compiles for, as in 75 for 7.5.
    pub architectures: Vec<i32>,
}

/// What the compiler is to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// Machine code for this architecture.
    Cubin(i32),
    /// PTX, which the driver compiles for this architecture or a later one.
    Ptx(i32),
}

impl Target {
    pub fn options(self) -> [String; 2] {
        let architecture = match self {
            Self::Cubin(number) => format!("sm_{number}"),
            Self::Ptx(number) => format!("compute_{number}"),
        };
        [format!("--gpu-architecture={architecture}"), "--std=c++17".into()]
    }
}

impl Nvrtc {
    /// Every NVRTC on this machine, best first. Each is opened when its turn comes, and for good.
    pub fn installed() -> impl Iterator<Item = &'static Self> {
        static OPENED: Mutex<BTreeMap<PathBuf, Option<&Nvrtc>>> = Mutex::new(BTreeMap::new());
        toolkits::libraries().filter_map(|path| {
            let mut opened = OPENED.lock().expect("opening does not panic");
            let entry = opened.entry(path);
            *entry.or_insert_with_key(|path| Some(Box::leak(Box::new(Self::open(path)?))))
        })
    }

    fn open(path: &Path) -> Option<Self> {
        for builtins in toolkits::builtins_of(path) {
            // SAFETY: NVIDIA's libraries have no initializers that can go wrong here.
            std::mem::forget(unsafe { Library::new(builtins) });
        }
        // SAFETY: as above.
        let library = unsafe { Library::new(path) }.ok()?;
        let mut version = CudaVersion::default();
        let mut count = 0;
        // SAFETY: the types follow nvrtc.h, and each pointer is valid for a write.
        unsafe {
            let CudaVersion { major, minor } = &mut version;
            call!(library, nvrtcVersion(major => *mut c_int, minor => *mut c_int)).ok()?;
            call!(library, nvrtcGetNumSupportedArchs(&mut count => *mut c_int)).ok()?;
        }
        let mut architectures = vec![0; count as usize];
        let list = architectures.as_mut_ptr();
        // SAFETY: the list has the length that NVRTC asked for.
        unsafe { call!(library, nvrtcGetSupportedArchs(list => *mut c_int)) }.ok()?;
        Some(Self { library, path: path.into(), version, architectures })
    }

    /// The code for `source`, as the driver loads it.
    pub fn compile(&self, source: &Source, target: Target) -> Result<Vec<u8>> {
        let program = Program::new(&self.library, source)?;
        let options = target.options();
        if program.compile(options.iter().chain(&source.options).map(String::as_str)).is_err() {
            let log = program.read("ProgramLog")?;
            return Err(Error::gpu(format!(
                "NVRTC {} cannot compile {:?} for this GPU:\n{}",
                self.version,
                source.name,
                String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])
            )));
        }
        program.read(match target {
            Target::Cubin(_) => "CUBIN",
            Target::Ptx(_) => "PTX",
        })
    }
}

/// An array of C strings.
struct Strings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl<'a> FromIterator<&'a str> for Strings {
    fn from_iter<I: IntoIterator<Item = &'a str>>(texts: I) -> Self {
        let c_string = |text| CString::new(text).expect("kernel sources hold no NUL");
        let owners: Vec<_> = texts.into_iter().map(c_string).collect();
        Self { pointers: owners.iter().map(|owner| owner.as_ptr()).collect(), _owners: owners }
    }
}

/// A live NVRTC program.
struct Program<'a> {
    library: &'a Library,
    handle: nvrtcProgram,
}

impl<'a> Program<'a> {
    fn new(library: &'a Library, source: &Source) -> Result<Self> {
        let names: Strings = source.files().map(|(name, _)| name).collect();
        let texts: Strings = source.files().map(|(_, text)| text).collect();
        let mut handle = ptr::null_mut();
        // SAFETY: the types follow nvrtc.h. Both lists hold the main file, and then the headers.
        unsafe {
            call!(library, nvrtcCreateProgram(
                &mut handle => *mut nvrtcProgram,
                texts.pointers[0] => *const c_char,
                names.pointers[0] => *const c_char,
                texts.pointers.len() as c_int - 1 => c_int,
                texts.pointers[1..].as_ptr() => *const *const c_char,
                names.pointers[1..].as_ptr() => *const *const c_char
            ))
        }?;
        Ok(Self { library, handle })
    }

    fn compile<'b>(&self, options: impl Iterator<Item = &'b str>) -> Result<()> {
        let options: Strings = options.collect();
        // SAFETY: the types follow nvrtc.h, and the program is live.
        unsafe {
            call!(self.library, nvrtcCompileProgram(
                self.handle => nvrtcProgram,
                options.pointers.len() as c_int => c_int,
                options.pointers.as_ptr() => *const *const c_char
            ))
        }
    }

    /// One of the outputs that have a function `nvrtcGetOUTPUT`, and another for their size.
    fn read(&self, output: &str) -> Result<Vec<u8>> {
        let mut size = 0usize;
        // SAFETY: that function writes one size.
        unsafe { self.write_to(&format!("nvrtcGet{output}Size"), &mut size) }?;
        let mut bytes = vec![0u8; size];
        // SAFETY: the buffer has the size that NVRTC asked for.
        unsafe { self.write_to(&format!("nvrtcGet{output}"), bytes.as_mut_ptr()) }?;
        Ok(bytes)
    }

    /// # Safety
    ///
    /// The function `name` must take a program and a `target` such as this one.
    unsafe fn write_to<T>(&self, name: &str, target: *mut T) -> Result<()> {
        type Getter<T> = unsafe extern "C" fn(nvrtcProgram, *mut T) -> c_int;
        // SAFETY: the caller vouches for the function, and the program is live.
        unsafe {
            let function = self.library.get::<Getter<T>>(name).map_err(Error::gpu)?;
            check(name, function(self.handle, target))
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { call!(self.library, nvrtcDestroyProgram(&mut self.handle => *mut nvrtcProgram)) }
            .ok();
    }
}

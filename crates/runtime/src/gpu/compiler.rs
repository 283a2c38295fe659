//! The choice of a compiler that suits both a GPU and its driver.

use super::nvrtc::{Nvrtc, Target};
use super::{CudaVersion, Source, cache, cache_directory};
use crate::{Error, Result};

/// CUDA 13 dropped the GPUs before Turing.
const OLDEST_OF_CUDA_13: i32 = 75;

/// An NVRTC, and what it is to make for one GPU.
#[derive(Clone, Copy)]
pub struct Compiler {
    pub(super) nvrtc: &'static Nvrtc,
    pub(super) target: Target,
}

impl Compiler {
    /// The first NVRTC whose code `driver` can load on a GPU of this `architecture`.
    pub(crate) fn choose(architecture: i32, driver: CudaVersion) -> Result<Self> {
        let mut objections = Vec::new();
        for nvrtc in Nvrtc::installed() {
            match target_for(nvrtc.version, &nvrtc.architectures, architecture, driver) {
                Ok(target) => return Ok(Self { nvrtc, target }),
                Err(objection) if objections.iter().all(|(seen, _)| *seen != nvrtc.version) => {
                    let (version, path) = (nvrtc.version, nvrtc.path.display());
                    objections.push((version, format!("NVRTC {version} ({path}) {objection}")));
                }
                Err(_) => {}
            }
        }
        let objections: Vec<_> = objections.into_iter().map(|(_, text)| text).collect();
        let error =
            if objections.is_empty() { not_found() } else { Error::gpu(objections.join("; ")) };
        Err(error.with_help(how_to_install(driver.major < 13 || architecture < OLDEST_OF_CUDA_13)))
    }

    /// The version of the first NVRTC that is installed, whatever GPU it would suit.
    pub(crate) fn first_installed() -> Result<CudaVersion> {
        let mut versions = Nvrtc::installed().map(|nvrtc| nvrtc.version);
        let first = versions.find(|&version| version >= CudaVersion::OLDEST);
        first.ok_or_else(|| not_found().with_help(how_to_install(false)))
    }

    /// NVRTC's version.
    pub fn version(self) -> CudaVersion {
        self.nvrtc.version
    }

    /// Whether the GPU is newer than the compiler, and so gets PTX.
    pub(crate) fn makes_ptx(self) -> bool {
        matches!(self.target, Target::Ptx(_))
    }

    /// The code for `source`, from the cache if it is there.
    pub(super) fn compile(self, source: &Source) -> Result<Vec<u8>> {
        let compile = || self.nvrtc.compile(source, self.target);
        let Some(directory) = cache_directory().filter(|_| source.options.is_empty()) else {
            return compile();
        };
        let settings = self.version().to_string() + &self.target.options().concat();
        let files = source.files().flat_map(|(name, text)| [name, text]);
        cache::fetch(&directory, files.chain([settings.as_str()]), compile)
    }
}

/// What a `compiler` that knows some architectures can make for this one, or why it cannot.
///
/// A driver loads the cubins of any compiler up to its own major version, but no PTX from a
/// compiler newer than itself. So PTX is only for a GPU that the compiler does not know yet.
fn target_for(
    compiler: CudaVersion,
    known: &[i32],
    architecture: i32,
    driver: CudaVersion,
) -> Result<Target, String> {
    let nearest = known.iter().copied().filter(|&known| known <= architecture).max();
    match nearest {
        _ if compiler < CudaVersion::OLDEST => Err("is too old".into()),
        None => Err(format!(
            "no longer compiles for compute capability {}.{}",
            architecture / 10,
            architecture % 10
        )),
        Some(nearest) if nearest == architecture && compiler.major <= driver.major => {
            Ok(Target::Cubin(nearest))
        }
        Some(nearest) if compiler <= driver => Ok(Target::Ptx(nearest)),
        Some(_) if compiler.major == 13 && driver.major < 13 => {
            Err(format!("needs driver 580 or later, and this one only supports CUDA {driver}"))
        }
        Some(_) => Err(format!("is too new for a driver that only supports CUDA {driver}")),
    }
}

fn not_found() -> Error {
    Error::gpu("NVRTC, CUDA's run-time compiler, was not found")
}

fn how_to_install(needs_cuda_12: bool) -> String {
    let (major, extra, package, folder) = match needs_cuda_12 {
        true => (12, "cuda12", "nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc"),
        false => (13, "cuda", "nvidia-cuda-nvrtc", "nvidia/cu13"),
    };
    format!(
        "for the Python package, `pip install 'statemill[{extra}]'`; else set CUDA_HOME to a CUDA \
         Toolkit {major}, or to the {folder} folder that `pip install {package}` makes"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_target_follows_the_card_and_the_driver() {
        let choose = |compiler: i32, architecture, driver: i32| {
            let known: &[i32] = match compiler {
                13_000.. => &[75, 80, 86, 89, 90, 100, 120, 121],
                _ => &[50, 60, 70, 75, 80, 86, 89, 90],
            };
            let [compiler, driver] = [compiler, driver].map(CudaVersion::from_number);
            target_for(compiler, known, architecture, driver)
        };
        assert_eq!(choose(13_000, 90, 13_000), Ok(Target::Cubin(90)));
        assert_eq!(choose(13_020, 90, 13_000), Ok(Target::Cubin(90)));
        assert_eq!(choose(12_060, 70, 12_000), Ok(Target::Cubin(70)));
        assert_eq!(choose(12_060, 70, 13_000), Ok(Target::Cubin(70)));
        assert_eq!(choose(12_060, 120, 12_080), Ok(Target::Ptx(90)));
        assert_eq!(choose(13_000, 130, 14_000), Ok(Target::Ptx(121)));
        for (refused, why) in [
            (choose(13_000, 70, 13_000), "compute capability 7.0"),
            (choose(13_000, 90, 12_040), "driver 580"),
            (choose(13_020, 130, 13_010), "only supports CUDA 13.1"),
            (choose(11_080, 80, 12_040), "too old"),
        ] {
            assert!(refused.unwrap_err().contains(why), "{why}");
        }
    }
}

//! Where NVRTC may be installed.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// How one system spells NVRTC's files and the folders of toolkits.
struct Layout {
    /// What stands before and after the version in the library's name.
    library: (&'static str, &'static str),
    /// The versions to ask the system's loader for, as that name has them.
    versions: [u32; 2],
    builtins_prefix: &'static str,
    /// The folders of a toolkit, a wheel or a conda environment that hold libraries.
    library_folders: &'static [&'static str],
    /// Folders, and how the names of the toolkits in them start.
    homes: &'static [(&'static str, &'static str)],
}

const LINUX: Layout = Layout {
    library: ("libnvrtc.so.", ""),
    versions: [13, 12],
    builtins_prefix: "libnvrtc-builtins.so.",
    library_folders: &["lib64", "lib"],
    homes: &[("/usr/local", "cuda"), ("/opt", "cuda")],
};

const WINDOWS: Layout = Layout {
    library: ("nvrtc64_", "_0.dll"),
    versions: [130, 120],
    builtins_prefix: "nvrtc-builtins64_",
    library_folders: &["bin/x64", "bin/x86_64", "bin", "Library/bin/x64", "Library/bin"],
    homes: &[(r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA", "v")],
};

const LAYOUT: Layout = if cfg!(windows) { WINDOWS } else { LINUX };

static BUNDLED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Names a toolkit folder that came with the program, to be tried before the system's.
pub fn bundle_toolkit(folder: PathBuf) {
    BUNDLED.lock().expect("nothing panics while it is held").push(folder);
}

/// The folders that may hold a CUDA toolkit, best first.
pub fn toolkits() -> impl Iterator<Item = PathBuf> {
    let named = |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let bundled = BUNDLED.lock().expect("nothing panics while it is held").clone();
    let usual = LAYOUT.homes.iter().flat_map(|(home, prefix)| entries(home.as_ref(), prefix));
    let chosen = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(named);
    chosen.chain(bundled).chain(named("CONDA_PREFIX")).chain(usual)
}

/// The files that may be NVRTC, best first. The last are bare names, for the system to look up.
pub(super) fn libraries() -> impl Iterator<Item = PathBuf> {
    let (prefix, suffix) = LAYOUT.library;
    let names = LAYOUT.versions.map(|version| format!("{prefix}{version}{suffix}").into());
    toolkits().flat_map(|toolkit| LAYOUT.libraries_in(&toolkit)).chain(names)
}

/// The libraries beside `library` that it opens by name, and so would not find by itself.
pub(super) fn builtins_of(library: &Path) -> Vec<PathBuf> {
    library.parent().map_or_else(Vec::new, |folder| entries(folder, LAYOUT.builtins_prefix))
}

impl Layout {
    fn libraries_in(&self, toolkit: &Path) -> Vec<PathBuf> {
        let (prefix, suffix) = self.library;
        let version = |path: &PathBuf| -> Option<u32> {
            path.file_name()?.to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()
        };
        let folders = self.library_folders.iter().map(|folder| toolkit.join(folder));
        let files = folders.flat_map(|folder| entries(&folder, prefix));
        files.filter(|path| version(path).is_some()).collect()
    }
}

/// What `folder` holds under names that start with `prefix`: that name itself, then the latest.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = all.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.starts_with(prefix));
    names.sort_by_key(|name| (name == prefix, name.clone()));
    names.iter().rev().map(|name| folder.join(name)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Which of `files` are taken for NVRTC.
    fn found(layout: &Layout, files: &[&str]) -> Vec<PathBuf> {
        let toolkit = tempfile::tempdir().unwrap();
        for path in files.iter().map(|file| toolkit.path().join(file)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let libraries = layout.libraries_in(toolkit.path());
        libraries.iter().map(|path| path.strip_prefix(&toolkit).unwrap().into()).collect()
    }

    #[test]
    fn each_library_is_found_once_and_its_variants_are_not() {
        let linux = [
            "lib64/libnvrtc.so.12",
            "lib/libnvrtc.so.13",
            "lib64/libnvrtc.so",
            "lib64/libnvrtc.so.12.6.85",
            "lib/libnvrtc.alt.so.13",
            "lib/libnvrtc-builtins.so.13.0",
        ];
        assert_eq!(found(&LINUX, &linux), linux.map(PathBuf::from)[..2]);
        let windows = [
            "bin/x64/nvrtc64_130_0.dll",
            "bin/x86_64/nvrtc64_130_0.dll",
            "bin/nvrtc64_120_0.dll",
            "bin/nvrtc64_120_0.alt.dll",
            "bin/nvrtc-builtins64_129.dll",
        ];
        assert_eq!(found(&WINDOWS, &windows), windows.map(PathBuf::from)[..3]);
    }
}

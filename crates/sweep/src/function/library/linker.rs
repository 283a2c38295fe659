//! Opening a library so that its names mean what they would in a program that is linked to it.
//!
//! Each system's `open` runs the library's constructors. Its `own_symbol` finds only what that very
//! file exports, and its `files` are those that the library's code comes from.

pub use self::system::{Library, files, open, own_symbol};

/// The loader's own words, which name the file or the symbol.
fn explain(error: libloading::Error) -> statemill_runtime::Error {
    let words = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    statemill_runtime::Error::input(words)
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod system {
    use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::{mem, ptr};

    use statemill_runtime::text::quote;
    use statemill_runtime::{Error, Result};

    use super::super::call::Entry;

    const RTLD_DL_LINKMAP: c_int = 2;

    /// The public start of `link_map` in `link.h`.
    #[repr(C)]
    struct LinkMap {
        offset: usize,
        path: *const c_char,
        dynamic_section: *const c_void,
        next: *const Self,
        previous: *const Self,
    }

    impl LinkMap {
        fn path(&self) -> PathBuf {
            // SAFETY: the loader gives every file a name.
            OsStr::from_bytes(unsafe { CStr::from_ptr(self.path) }.to_bytes()).into()
        }
    }

    /// A library that is never closed.
    pub struct Library(*mut c_void);

    impl Library {
        fn map(&self) -> &LinkMap {
            let mut map: *const LinkMap = ptr::null();
            // SAFETY: this request writes one pointer, and cannot fail for an open library.
            unsafe {
                libc::dlinfo(self.0, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
                &*map
            }
        }
    }

    /// In a new namespace, where nothing that this process has loaded can stand in for a part of it.
    pub unsafe fn open(path: &Path) -> Result<Library> {
        let path = CString::new(path.as_os_str().as_bytes()).map_err(Error::input)?;
        // SAFETY: the caller vouches for the library, and `dlinfo` writes one number.
        unsafe {
            let mut handle = libc::dlmopen(libc::LM_ID_NEWLM, path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                // One that was linked without `-lm` leaves that to its program. Its own names go first.
                let maths = libc::dlmopen(libc::LM_ID_NEWLM, c"libm.so.6".as_ptr(), libc::RTLD_NOW);
                let mut namespace = libc::LM_ID_NEWLM;
                if !maths.is_null() {
                    libc::dlinfo(maths, libc::RTLD_DI_LMID, (&raw mut namespace).cast());
                }
                let flags = libc::RTLD_LAZY | libc::RTLD_DEEPBIND;
                handle = libc::dlmopen(namespace, path.as_ptr(), flags);
            }
            if handle.is_null() {
                return Err(Error::input(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
            }
            Ok(Library(handle))
        }
    }

    pub fn own_symbol(library: &Library, name: &str) -> Result<Entry> {
        let mut owner: *const LinkMap = ptr::null();
        // SAFETY: the handle stays open, and `dladdr1` writes the two variables that it is given.
        unsafe {
            let handle = mem::ManuallyDrop::new(libloading::os::unix::Library::from_raw(library.0));
            let entry = *handle.get::<Entry>(name).map_err(super::explain)?;
            let mut details = mem::zeroed();
            libc::dladdr1(entry as _, &mut details, (&raw mut owner).cast(), RTLD_DL_LINKMAP);
            if ptr::eq(owner, library.map()) {
                return Ok(entry);
            }
            let other = owner.as_ref().map_or("another file".into(), LinkMap::path);
            Err(Error::input(format!(
                "{} does not export {}; the function of that name is in {}",
                library.map().path().display(),
                quote(name),
                other.display()
            ))
            .with_help("a function that is `static` or hidden is not exported"))
        }
    }

    pub fn files(library: &Library, _: &Path) -> Vec<PathBuf> {
        // SAFETY: the maps of a namespace form a list, which only this thread changes.
        let follow = |link: *const LinkMap| unsafe { link.as_ref() };
        let earlier = std::iter::successors(Some(library.map()), |map| follow(map.previous));
        std::iter::successors(earlier.last(), |map| follow(map.next)).map(LinkMap::path).collect()
    }
}

/// Apple's and Microsoft's linkers bind a library's calls when they make it.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    use std::path::{Path, PathBuf};

    pub use libloading::Library;
    use statemill_runtime::Result;

    use super::super::call::Entry;

    #[cfg(target_vendor = "apple")]
    pub unsafe fn open(path: &Path) -> Result<Library> {
        // With `RTLD_FIRST`, a look-up stays within this library.
        let flags = libc::RTLD_LAZY | libc::RTLD_LOCAL | libc::RTLD_FIRST;
        // SAFETY: the caller vouches for the library.
        let library = unsafe { libloading::os::unix::Library::open(Some(path), flags) };
        library.map(Library::from).map_err(super::explain)
    }

    #[cfg(not(target_vendor = "apple"))]
    pub unsafe fn open(path: &Path) -> Result<Library> {
        if !cfg!(windows) {
            let reason =
                "this system's loader would let our own C library stand in for parts of it";
            return Err(statemill_runtime::Error::input(reason).at(path.display()));
        }
        // SAFETY: the caller vouches for the library.
        unsafe { Library::new(path) }.map_err(super::explain)
    }

    pub fn own_symbol(library: &Library, name: &str) -> Result<Entry> {
        // SAFETY: only the address is read.
        unsafe { library.get::<Entry>(name) }.map(|symbol| *symbol).map_err(super::explain)
    }

    pub fn files(_: &Library, path: &Path) -> Vec<PathBuf> {
        vec![path.into()]
    }
}

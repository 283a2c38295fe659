//! Keeps the toolkit's stub of the driver from hiding the driver itself.
//!
//! The driver is `libcuda.so.1`. cudarc asks first for `libcuda.so`, which is also the name of the
//! stub for linking that many containers have on the library path. glibc answers a name from the
//! libraries that are already loaded before it searches, so we load an empty one of that name which
//! depends on the driver. Its symbols are then the driver's.

use std::io::Write;
use std::mem::forget;

use libloading::Library;

const DRIVER: &str = "libcuda.so.1";
const LINKERS_NAME: &str = "libcuda.so";

/// Makes both names lead to the driver, if there is one.
pub(super) fn bypass() {
    let open = |name| {
        // SAFETY: NVIDIA's libraries have no initializers that can go wrong here.
        let library = unsafe { Library::new(name) }.ok()?;
        // SAFETY: the address is only compared.
        let address = *unsafe { library.get::<*const u8>("cuInit") }.ok()?;
        Some((library, address))
    };
    let Some((driver, address)) = open(DRIVER) else { return };
    forget(driver);
    let is_hidden = open(LINKERS_NAME).is_some_and(|(_, other)| other != address);
    if is_hidden && let Err(error) = load_alias() {
        log::info!("{LINKERS_NAME} is not the driver, and cannot be passed over: {error}");
    }
}

fn load_alias() -> Result<(), Box<dyn std::error::Error>> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&alias())?;
    // SAFETY: the library has no code.
    forget(unsafe { Library::new(file.path()) }?);
    Ok(())
}

/// An ELF library that holds nothing but its name and that of the one library that it needs.
fn alias() -> Vec<u8> {
    const MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
    const SHARED_OBJECT: u16 = 3;
    // The sizes of the header, of a segment's entry and of the dynamic section.
    let (header, entry, dynamic) = (64, 56, 5 * 16);
    let [load, dynamic_segment, gnu_stack, read_and_write] = [1, 2, 0x6474_e551, 6 << 32];
    let [end, needed, string_table, symbol_table, soname] = [0, 1, 5, 6, 14];

    let strings = format!("\0{DRIVER}\0{LINKERS_NAME}\0");
    let dynamic_start = header + 3 * entry;
    let strings_start = dynamic_start + dynamic;
    let segment = |kind: u64, start, size, alignment| {
        [kind | read_and_write, start, start, start, size, size, alignment]
    };
    let segments = [
        segment(load, 0, strings_start + strings.len() as u64, 1 << 16),
        segment(dynamic_segment, dynamic_start, dynamic, 8),
        segment(gnu_stack, 0, 0, 16),
    ];
    let tags = [
        [needed, 1],
        [soname, 2 + DRIVER.len() as u64],
        [string_table, strings_start],
        // glibc wants one, but does not read it in a library without a hash table.
        [symbol_table, strings_start],
        [end, 0],
    ];
    [
        b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0",
        // The type, the machine and the format's version.
        bytemuck::bytes_of(&[SHARED_OBJECT, MACHINE, 1, 0]),
        // No entry point, the place of the segments' entries, and no sections.
        bytemuck::bytes_of(&[0, header, 0]),
        // No flags, and the sizes and numbers of the entries.
        bytemuck::bytes_of(&[0, 0, header as u16, entry as u16, segments.len() as u16, 0, 0, 0]),
        bytemuck::bytes_of(&segments),
        bytemuck::bytes_of(&tags),
        strings.as_bytes(),
    ]
    .concat()
}

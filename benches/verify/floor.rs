//! The kernel's share of a check and of a witnessed read: their system calls, and nothing else.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::fs::{AtFlags, Mode, OFlags, SeekFrom, fstat, open, openat, seek, statat};

use crate::support::Result;
use crate::support::tree::Tree;

/// One `fstatat` a file on every core, as the work to time. Its names are prepared, and it compares nothing.
pub fn stats(tree: &Tree) -> Result<impl Fn() -> Result> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = open(&tree.root, flags, Mode::empty())?;
    let folder_len = |file: &str| file.rfind('/').map_or(0, |slash| slash + 1);
    let mut runs = Vec::new();
    for run in tree.files.chunk_by(|a, b| a[..folder_len(a)] == b[..folder_len(b)]) {
        // Opening a folder pays only for several files.
        let shared = if run.len() < 6 { 0 } else { folder_len(&run[0]) };
        let folder = (shared > 0).then(|| CString::new(&run[0][..shared])).transpose()?;
        for part in run.chunks(512) {
            let names = part.iter().map(|file| CString::new(&file[shared..]));
            runs.push((folder.clone(), names.collect::<std::result::Result<Vec<_>, _>>()?));
        }
    }
    let cores = thread::available_parallelism()?.get();
    Ok(move || {
        let next = AtomicUsize::new(0);
        let drain = || -> Result {
            let root = openat(&root, ".", flags, Mode::empty())?;
            while let Some((folder, names)) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                let folder = folder.as_ref().map(|name| openat(&root, name, flags, Mode::empty()));
                let folder = folder.transpose()?;
                for name in names {
                    statat(folder.as_ref().unwrap_or(&root), name, AtFlags::empty())?;
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..cores).map(|_| scope.spawn(drain)).collect();
            drain()?;
            helpers.into_iter().try_for_each(|helper| helper.join().map_err(|_| "a panic")?)
        })
    })
}

/// The same for a few files, on one core. Starting a thread would cost more than it saves.
pub fn few_stats(root: &Path, files: &[PathBuf]) -> Result<impl Fn() -> Result + use<>> {
    let name =
        |file: &PathBuf| Ok(CString::new(file.strip_prefix(root)?.as_os_str().as_encoded_bytes())?);
    let names = files.iter().map(name).collect::<Result<Vec<_>>>()?;
    let root = open(root, OFlags::PATH | OFlags::DIRECTORY, Mode::empty())?;
    Ok(move || {
        Ok(names.iter().try_for_each(|name| statat(&root, name, AtFlags::empty()).map(drop))?)
    })
}

/// A read and a hash between two stamps, after the seek that waits for a write in flight.
///
/// A witnessed read makes two calls more: the write-back, and a look for locks before the close.
pub fn read(path: &Path) -> Result<blake3::Hash> {
    let file = open(path, OFlags::RDONLY, Mode::empty())?;
    let mut content = Vec::with_capacity(fstat(&file)?.st_size as usize + 1);
    let _ = seek(&file, SeekFrom::Data(0));
    rustix::io::pread(&file, rustix::buffer::spare_capacity(&mut content), 0)?;
    fstat(&file)?;
    Ok(blake3::hash(&content))
}

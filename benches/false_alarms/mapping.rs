//! A shared mapping of a file's first byte.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::fs::File;
use std::path::Path;
use std::{io, ptr};

use rustix::mm::{self, MapFlags, ProtFlags};

pub struct Mapping(*mut c_void);

impl Mapping {
    /// The file must not be empty.
    pub fn of(path: &Path) -> io::Result<Mapping> {
        let file = File::options().read(true).write(true).open(path)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so nothing is mapped over.
        Ok(Mapping(unsafe { mm::mmap(ptr::null_mut(), 1, access, MapFlags::SHARED, file, 0)? }))
    }

    pub fn store(&self, byte: u8) {
        // SAFETY: the byte is mapped for writing until the drop, and no reference to it exists.
        unsafe { self.0.cast::<u8>().write_volatile(byte) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `of` made, and the only pointer to it goes now.
        let _ = unsafe { mm::munmap(self.0, 1) };
    }
}

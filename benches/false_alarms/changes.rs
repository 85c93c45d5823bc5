//! Things that happen to one file. None says whether it is harmless: the bytes decide that.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use fastrand::Rng;

#[cfg(unix)]
use crate::mapping::Mapping;
use crate::support::Result;
use crate::support::text::altered;
use crate::workload::{Recipe, Scene, content};

pub const NOTHING: Recipe =
    Recipe { name: "nothing", make: |path, rng| scene(path, rng, |_, _| Ok(())) };

pub const ALL: &[Recipe] = &[
    Recipe {
        name: "touch",
        make: |path, rng| scene(path, rng, |path, _| set_mtime(path, SystemTime::now())),
    },
    Recipe {
        name: "chmod",
        make: |path, rng| {
            scene(path, rng, |path, _| fs::set_permissions(path, path.metadata()?.permissions()))
        },
    },
    Recipe {
        name: "same bytes saved in place",
        make: |path, rng| scene(path, rng, |path, old| fs::write(path, old)),
    },
    Recipe { name: "same bytes saved by rename", make: |path, rng| scene(path, rng, rename_over) },
    Recipe {
        name: "changed and undone",
        make: |path, rng| {
            scene(path, rng, |path, old| rewrite(path, old).and_then(|()| fs::write(path, old)))
        },
    },
    Recipe {
        name: "append",
        make: |path, rng| {
            scene(path, rng, |path, _| File::options().append(true).open(path)?.write_all(b"\n"))
        },
    },
    Recipe {
        name: "rewrite to another size",
        make: |path, rng| scene(path, rng, |path, old| fs::write(path, &old[1..])),
    },
    Recipe { name: "delete", make: |path, rng| scene(path, rng, |path, _| fs::remove_file(path)) },
    Recipe { name: "same-size rewrite in place", make: |path, rng| scene(path, rng, rewrite) },
    Recipe {
        name: "same-size rewrite by rename",
        make: |path, rng| scene(path, rng, |path, old| rename_over(path, &altered(old))),
    },
    Recipe {
        name: "same-size rewrite, mtime put back",
        make: |path, rng| {
            scene(path, rng, |path, old| {
                let mtime = path.metadata()?.modified()?;
                rewrite(path, old).and_then(|()| set_mtime(path, mtime))
            })
        },
    },
    #[cfg(unix)]
    Recipe {
        name: "mmap store, new mapping",
        make: |path, rng| scene(path, rng, |path, _| Mapping::of(path).map(|map| map.store(b'#'))),
    },
    #[cfg(unix)]
    Recipe {
        name: "mmap store, page already dirty",
        make: |path, rng| {
            let scene = (NOTHING.make)(path, rng)?;
            let mapping = Mapping::of(path)?;
            // Only the first store to a page faults, and so only it moves the timestamps.
            // If the kernel happens to write the page back meanwhile, the peers get lucky.
            mapping.store(b'/');
            let happen = Box::new(move || {
                mapping.store(b'#');
                Ok(())
            });
            Ok(Scene { happen, ..scene })
        },
    },
];

fn scene(path: &Path, rng: &mut Rng, change: fn(&Path, &str) -> io::Result<()>) -> Result<Scene> {
    let (path, old) = (path.to_owned(), content(rng));
    fs::write(&path, &old)?;
    Ok(Scene { files: vec![path.clone()], happen: Box::new(move || Ok(change(&path, &old)?)) })
}

fn rewrite(path: &Path, old: &str) -> io::Result<()> {
    fs::write(path, altered(old))
}

fn rename_over(path: &Path, content: &str) -> io::Result<()> {
    let staged = path.with_extension("new");
    fs::write(&staged, content)?;
    fs::rename(staged, path)
}

fn set_mtime(path: &Path, mtime: SystemTime) -> io::Result<()> {
    File::options().write(true).open(path)?.set_modified(mtime)
}

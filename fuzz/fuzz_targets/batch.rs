//! Patches in either format, applied to a real file; and the diff of a write, applied again.
//!
//! The input is the file, other content for it and a patch, with a NUL between each.

#![no_main]

mod scratch;

use drift_witness::{Batch, ReadSet};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(3, |byte| *byte == 0);
    let [old, new, patch] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let (reads, path) = (ReadSet::new(scratch::folder()).unwrap(), scratch::folder().join("f"));
    std::fs::write(&path, old).unwrap();
    reads.refresh("f").unwrap();

    let mut batch = Batch::new();
    match batch.patch(patch) {
        Ok(batch) if batch.subjects().all(scratch::stays_inside) => match reads.dry_run(batch) {
            Ok(applied) => drop(applied.diff()),
            Err(error) => scratch::assert_printable(error),
        },
        Ok(_) => {}
        Err(error) => scratch::assert_printable(error),
    }

    if old != new && str::from_utf8(old).is_ok() && str::from_utf8(new).is_ok() {
        let diff = reads.dry_run(Batch::new().write("f", new)).unwrap().diff();
        reads.apply(Batch::new().patch(&diff).unwrap()).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), new, "{diff}");
    }
});

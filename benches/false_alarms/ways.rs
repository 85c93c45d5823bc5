//! The ways of checking. A peer gets every shortcut that does not change its answers.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, io};

use drift_witness::{ReadSet, Witness};

use crate::support::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Witness,
    Peer(Rule),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    MtimeLater,
    MtimeDiffers,
    Stamp,
    StampThenHash,
    LikeGit,
    Hash,
}

impl Way {
    pub const ALL: [(Way, &str); 7] = [
        (Way::Peer(Rule::MtimeLater), "mtime later than the read"),
        (Way::Peer(Rule::MtimeDiffers), "mtime differs"),
        (Way::Peer(Rule::Stamp), "mtime+size+inode"),
        (Way::Peer(Rule::StampThenHash), "that, hash on mismatch"),
        (Way::Peer(Rule::LikeGit), "that, ctime, hash if recent (like git)"),
        (Way::Peer(Rule::Hash), "always hash"),
        (Way::Witness, "drift-witness"),
    ];

    /// The bytes, and what this way remembers of them.
    pub fn read(self, path: &Path, truncates: bool) -> Result<(Vec<u8>, Memory)> {
        let Way::Peer(rule) = self else {
            let (content, witness) = drift_witness::read(path)?;
            return Ok((content, Memory::Witness(witness)));
        };
        // Taken before the bytes, so that a change during the read would count as one after it.
        let (read_at, stamp) = (since_epoch(SystemTime::now()), Stamp::of(path, truncates)?);
        let content = fs::read(path)?;
        let (path, digest) = (path.to_owned(), blake3::hash(&content));
        Ok((content, Memory::Peer(Peer { rule, path, truncates, read_at, stamp, digest })))
    }
}

#[derive(Clone)]
pub enum Memory {
    Witness(Witness),
    Peer(Peer),
}

impl Memory {
    /// Unknown stops a step as drift does, so it is an alarm too.
    pub fn alarms(&self) -> bool {
        match self {
            Memory::Witness(witness) => !witness.verify().is_fresh(),
            Memory::Peer(peer) => peer.by_stamp().unwrap_or_else(|| peer.by_hash()),
        }
    }

    /// Whether the next check reads the content.
    pub fn escalates(&self, root: &Path) -> Result<bool> {
        match self {
            // Only a set counts its work.
            Memory::Witness(witness) => {
                let reads = ReadSet::new(root)?;
                reads.insert(witness)?;
                Ok(reads.verify().work().hashed > 0)
            }
            Memory::Peer(peer) => Ok(peer.by_stamp().is_none()),
        }
    }
}

#[derive(Clone)]
pub struct Peer {
    rule: Rule,
    path: PathBuf,
    truncates: bool,
    read_at: Duration,
    stamp: Stamp,
    digest: blake3::Hash,
}

impl Peer {
    /// Whether the file has changed, or `None` to ask the hash.
    fn by_stamp(&self) -> Option<bool> {
        if self.rule == Rule::Hash {
            return None;
        }
        let (was, Ok(now)) = (self.stamp, Stamp::of(&self.path, self.truncates)) else {
            return Some(true);
        };
        let differs = (was.mtime, was.size, was.inode) != (now.mtime, now.size, now.inode);
        match self.rule {
            Rule::MtimeLater => Some(now.mtime > self.read_at),
            Rule::MtimeDiffers => Some(now.mtime != was.mtime),
            Rule::Stamp => Some(differs),
            _ if now.size != was.size => Some(true),
            Rule::StampThenHash => (!differs).then_some(false),
            // The margin covers a whole-second stamp, and the lag of the kernel's clock.
            _ => (now == was && was.ctime + Duration::from_secs(2) < self.read_at).then_some(false),
        }
    }

    fn by_hash(&self) -> bool {
        !fs::read(&self.path).is_ok_and(|content| blake3::hash(&content) == self.digest)
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    mtime: Duration,
    ctime: Duration,
    size: u64,
    inode: u64,
}

impl Stamp {
    fn of(path: &Path, truncates: bool) -> io::Result<Stamp> {
        let status = fs::metadata(path)?;
        let mtime = since_epoch(status.modified()?);
        #[cfg(unix)]
        let (ctime, inode) = {
            use std::os::unix::fs::MetadataExt;
            (Duration::new(status.ctime() as u64, status.ctime_nsec() as u32), status.ino())
        };
        // The standard library offers neither here.
        #[cfg(not(unix))]
        let (ctime, inode) = (mtime, 0);
        let shown =
            |time: Duration| if truncates { Duration::from_secs(time.as_secs()) } else { time };
        Ok(Stamp { mtime: shown(mtime), ctime: shown(ctime), size: status.len(), inode })
    }
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

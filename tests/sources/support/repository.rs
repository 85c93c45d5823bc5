//! A git repository in a temporary folder.

use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use drift_witness::sources::Git;
use tempfile::TempDir;

pub struct Repository(TempDir);

impl Repository {
    /// On `main`, which has no commit yet.
    pub fn new() -> Repository {
        Repository::with(&[]).unwrap()
    }

    /// One of each kind that the installed git can make: reftable takes 2.45.
    pub fn of_every_kind() -> Vec<Repository> {
        let sha256 = Repository::with(&["--object-format=sha256"]).unwrap();
        let reftable = Repository::with(&["--ref-format=reftable"]);
        [Repository::new(), sha256].into_iter().chain(reftable).collect()
    }

    fn with(options: &[&str]) -> Option<Repository> {
        let repository = Repository(tempfile::tempdir().unwrap());
        let made = repository.run(&[&["init", "--initial-branch=main"], options].concat());
        made.status.success().then_some(repository)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn source(&self) -> Arc<Git> {
        Arc::new(Git::new(self.path()))
    }

    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let done = self.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap().trim().to_owned()
    }

    pub fn commit(&self) -> String {
        self.git("commit --allow-empty --message=next");
        self.git("rev-parse HEAD")
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut git = Command::new("git");
        // The tests may themselves be running in a hook.
        git.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        git.current_dir(self.path()).args(arguments).output().unwrap()
    }
}

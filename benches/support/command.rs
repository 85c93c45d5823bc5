//! Running other programs.

use std::env;
use std::path::Path;
use std::process::Command;

use super::Result;

/// The command's output. A failure is an error that quotes it.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("{name}: {error}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{name}: {}: {}", output.status, complaint.trim()).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Git with its default settings, on the files in `tree` and the repository in `repository`.
pub fn git(repository: &Path, tree: &Path) -> Command {
    let mut git = Command::new("git");
    // Under a hook, these would lead it to the caller's own index.
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("GIT_")) {
        git.env_remove(name);
    }
    git.current_dir(tree)
        .env_remove("LD_LIBRARY_PATH")
        .env("GIT_DIR", repository)
        .env("GIT_WORK_TREE", tree)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .args(["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]);
    git
}

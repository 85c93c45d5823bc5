//! Putting the hooks in a project's settings, and taking them out.

use std::path::{Path, PathBuf};

use super::Client;
use super::settings::{Hook, Outcome, Settings};
use crate::{Error, ErrorKind, ReadSet, Result};

/// Where installers put the command. An agent started from a desktop has few of them on its PATH.
const USUAL_FOLDERS: &str = "$HOME/.cargo/bin:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin";

/// A change to a client's settings that has yet to be written. [`Client`] has an example.
#[derive(Debug)]
pub struct SettingsEdit {
    /// The settings file.
    pub path: PathBuf,
    /// What it will hold.
    pub text: String,
    /// Whether that differs from what it holds now.
    pub is_change: bool,
    /// This program's folder, if the hooks had to name it. Others who use the file may not have it.
    pub own_folder: Option<String>,
    reads: ReadSet,
}

impl SettingsEdit {
    /// Writes the file, unless someone has changed it meanwhile.
    pub fn write(&self) -> Result<()> {
        let Some(folder) = self.path.parent().filter(|_| self.is_change) else { return Ok(()) };
        std::fs::create_dir_all(folder).map_err(|error| {
            Error::new(ErrorKind::Io(error.kind()), format_args!("{}: {error}", folder.display()))
        })?;
        self.reads.write(&self.path, &self.text).map(drop)
    }
}

impl Client {
    /// The edit that adds the hooks to the project at `root`, and keeps all else in its settings.
    pub fn install(&self, root: impl AsRef<Path>, report_only: bool) -> Result<SettingsEdit> {
        let own_folder = unusual_folder();
        let (command, file) = (&self.command(report_only, own_folder.as_deref()), &self.settings);
        let edit = self.edit(root.as_ref(), |settings| {
            file.events.iter().try_for_each(|&(event, matcher)| {
                let hook = Hook { event, matcher, command, timeout: file.timeout };
                settings.add(&hook, |command| self.is_ours(command))
            })
        })?;
        Ok(SettingsEdit { own_folder, ..edit })
    }

    /// The edit that takes them out again.
    pub fn uninstall(&self, root: impl AsRef<Path>) -> Result<SettingsEdit> {
        self.edit(root.as_ref(), |settings| settings.remove(|command| self.is_ours(command)))
    }

    fn edit(&self, root: &Path, change: impl Fn(&Settings) -> Outcome<()>) -> Result<SettingsEdit> {
        let (reads, file) = (ReadSet::new(root)?, &self.settings);
        let path = reads.root().join(file.path);
        let left_alone = |problem: String| {
            Error::new(ErrorKind::Invalid, format!("{} is left alone: {problem}", path.display()))
        };
        let old = reads.read_optional(&path)?.unwrap_or_else(|| b"{}\n".into());
        let old = String::from_utf8(old).map_err(|_| left_alone("it is not UTF-8".into()))?;
        let settings = Settings::parse(&old, file.allows_comments).map_err(left_alone)?;
        let before = settings.text();
        change(&settings).map_err(left_alone)?;
        let text = settings.text();
        Ok(SettingsEdit { is_change: text != before, text, path, own_folder: None, reads })
    }

    /// Gemini CLI blocks a tool on any status above 1, such as that of a command which is not found.
    fn command(&self, report_only: bool, own_folder: Option<&str>) -> String {
        let flag = if report_only { " --report-only" } else { "" };
        let call = format!("drift-witness hook {}{flag}", self.name);
        if cfg!(windows) {
            return call;
        }
        let own_folder = own_folder.map(|folder| format!(":{folder}")).unwrap_or_default();
        format!("PATH=\"$PATH:{USUAL_FOLDERS}{own_folder}\" {call} || exit 1")
    }

    fn is_ours(&self, command: &str) -> bool {
        let call = command.trim_end_matches(" || exit 1").trim_end_matches(" --report-only");
        let program = call.strip_suffix(&format!(" hook {}", self.name)).unwrap_or_default();
        program.trim_end_matches(['"', '\'']).trim_end_matches(".exe").ends_with("drift-witness")
    }
}

/// This program's folder, as it is written between double quotes, if hooks would not find it otherwise.
fn unusual_folder() -> Option<String> {
    let program = std::env::current_exe().ok().filter(|_| !cfg!(windows))?;
    let home = std::env::home_dir().unwrap_or_default();
    let is_here = |folder: &str| {
        let folder = folder.strip_prefix("$HOME/").map_or(folder.into(), |rest| home.join(rest));
        folder.join("drift-witness").canonicalize().is_ok_and(|found| found == program)
    };
    if USUAL_FOLDERS.split(':').chain(["/usr/bin"]).any(is_here) {
        return None;
    }
    let quote = |path: &Path| {
        let escape = |c| "\"$`\\".contains(c).then_some('\\').into_iter().chain([c]);
        Some(path.to_str()?.chars().flat_map(escape).collect::<String>())
    };
    match program.parent()?.strip_prefix(&home).ok().filter(|_| home.parent().is_some()) {
        Some(rest) => Some(format!("$HOME/{}", quote(rest)?)),
        None => quote(program.parent()?),
    }
}

//! Real tools, run on a small project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;

use crate::support::command::{git, run};
use crate::support::text::altered;
use crate::support::{self, Result};
use crate::workload::{Recipe, Scene, content};

const ALL: [Recipe; 7] = [
    Recipe {
        name: "`git checkout`",
        make: |root, rng| Project::with_branch(root, rng)?.then_git(&["checkout main"]),
    },
    Recipe {
        name: "`git checkout`, and back",
        make: |root, rng| {
            Project::with_branch(root, rng)?.then_git(&["checkout main", "checkout -"])
        },
    },
    Recipe {
        name: "`git stash`",
        make: |root, rng| Project::with_edits(root, rng)?.then_git(&["stash"]),
    },
    Recipe {
        name: "`git stash`, and pop",
        make: |root, rng| Project::with_edits(root, rng)?.then_git(&["stash", "stash pop"]),
    },
    Recipe {
        name: "`rustfmt`",
        make: |root, rng| {
            let project = Project::new(root, rng)?;
            project.edit_some(rng, |old| old.replacen(" = ", "=", 1))?;
            project.then(|project| run(Command::new("rustfmt").args(&project.files)))
        },
    },
    Recipe {
        name: "`cp -p` from a backup",
        make: |root, rng| {
            let (project, backup) = (Project::new(root, rng)?, root.join("backup"));
            fs::create_dir(&backup)?;
            run(Command::new("cp").arg("-p").args(&project.files).arg(&backup))?;
            project.edit_some(rng, altered)?;
            project.then(move |project| {
                let copies = project.files.iter().filter_map(|file| file.file_name());
                run(Command::new("cp")
                    .current_dir(backup)
                    .arg("-p")
                    .args(copies)
                    .arg(&project.root))
            })
        },
    },
    Recipe {
        name: "`sed -i`",
        make: |root, rng| {
            let project = Project::new(root, rng)?;
            project.edit_some(rng, altered)?;
            // Only with a suffix do the GNU and BSD programs agree.
            let arguments = ["-i.bak", "s/base + 2/base + 3/"];
            project
                .then(move |project| run(Command::new("sed").args(arguments).args(&project.files)))
        },
    },
];

/// The recipes that work on this system, and why the others do not.
pub fn available() -> Result<(Vec<Recipe>, Vec<String>)> {
    let (mut working, mut reasons) = (Vec::new(), Vec::new());
    for recipe in ALL {
        let scratch = support::scratch()?;
        let scene = (recipe.make)(&scratch.path().join("project"), &mut Rng::with_seed(1));
        match scene.and_then(|scene| (scene.happen)()) {
            Ok(()) => working.push(recipe),
            Err(error) => reasons.push(format!("{} ({error})", recipe.name)),
        }
    }
    Ok((working, reasons))
}

struct Project {
    root: PathBuf,
    files: Vec<PathBuf>,
}

impl Project {
    fn new(root: &Path, rng: &mut Rng) -> Result<Project> {
        fs::create_dir(root)?;
        let files: Vec<_> = (0..18).map(|index| root.join(format!("unit{index}.rs"))).collect();
        files.iter().try_for_each(|file| fs::write(file, content(rng)))?;
        Ok(Project { root: root.to_owned(), files })
    }

    /// A commit on `main`, and edits on top of it.
    fn with_edits(root: &Path, rng: &mut Rng) -> Result<Project> {
        let project = Project::new(root, rng)?;
        project.git(&["init --template= --initial-branch=main", "add .", "commit -m first"])?;
        project.edit_some(rng, altered)?;
        project.edit_some(rng, |old| format!("// Reviewed.\n{old}"))?;
        Ok(project)
    }

    fn with_branch(root: &Path, rng: &mut Rng) -> Result<Project> {
        let project = Project::with_edits(root, rng)?;
        project.git(&["checkout -b topic", "commit --all -m second"])?;
        Ok(project)
    }

    fn edit_some(&self, rng: &mut Rng, edit: fn(&str) -> String) -> Result {
        for file in rng.choose_multiple(&self.files, self.files.len() / 3) {
            fs::write(file, edit(&fs::read_to_string(file)?))?;
        }
        Ok(())
    }

    fn git(&self, commands: &[&str]) -> Result {
        for command in commands {
            run(git(&self.root.join(".git"), &self.root).args(command.split(' ')))?;
        }
        Ok(())
    }

    fn then<T>(self, tool: impl FnOnce(&Project) -> Result<T> + 'static) -> Result<Scene> {
        Ok(Scene { files: self.files.clone(), happen: Box::new(move || tool(&self).map(drop)) })
    }

    fn then_git(self, commands: &'static [&str]) -> Result<Scene> {
        self.then(|project| project.git(commands))
    }
}

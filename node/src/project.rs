//! A project on disk.

use std::collections::BTreeMap;
use std::time::Duration;

use drift_witness::Project;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;

use crate::arguments::invalid;
use crate::job::{Job, job, job_on};
use crate::read_set;
use crate::reply::{Costly, Handle, Json, json};
use crate::sources::AnySource;

fn described(project: Project) -> (Costly<Project>, Json) {
    let facts = json!({
        "root": project.root().to_string_lossy(),
        "state": project.state().to_string_lossy(),
        "config": project.config_path().map(|path| path.to_string_lossy()),
        "environment": BTreeMap::from(project.environment()),
    });
    (Costly(project), Json(facts.to_string()))
}

#[napi]
pub fn project_open(config: String) -> Job {
    job(|| Project::open(config).map(described))
}

#[napi]
pub fn project_discover() -> Job {
    job(|| Project::discover().map(described))
}

#[napi]
pub fn project_around(folder: String) -> Job {
    job(|| Ok(Project::around(folder)?.map(described)))
}

#[napi]
pub fn project_init(folder: String) -> Job {
    job(|| Project::init(folder).map(described))
}

#[napi]
pub fn project_attach(project: &External<Project>, source: &External<AnySource>) {
    project.attach(source);
}

#[napi]
pub fn project_manifest(project: &External<Project>) -> Job {
    job_on(project, |project| Ok(Handle(project.manifest().clone())))
}

#[napi]
pub fn project_scope(project: &External<Project>, name: String) -> Job {
    job_on(project, move |project| project.scope(&name).map(read_set::described))
}

#[napi]
pub fn project_scopes(project: &External<Project>) -> Job {
    job_on(project, |project| json(project.scopes()?))
}

#[napi]
pub fn project_copy_scope(project: &External<Project>, from: String, to: String) -> Job {
    job_on(project, move |project| project.copy_scope(&from, &to))
}

#[napi]
pub fn project_prune_scopes(project: &External<Project>, idle_ms: f64) -> Job {
    job_on(project, move |project| {
        let idle = Duration::try_from_secs_f64(idle_ms / 1000.0).map_err(invalid)?;
        json(project.prune_scopes(idle)?)
    })
}

#[napi]
pub fn project_probe(project: &External<Project>, url: String) -> Job {
    job_on(project, move |project| json(project.probe(&url)?))
}

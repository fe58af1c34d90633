//! How far the hooks have come, as `/_floci/init` reports it.

use std::path::Path;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use super::Phase;

#[derive(Default)]
pub(crate) struct Progress(Mutex<[PhaseProgress; Phase::ALL.len()]>);

#[derive(Default, Serialize)]
struct PhaseProgress {
    completed: bool,
    scripts: Vec<Run>,
}

#[derive(Serialize)]
struct Run {
    script: String,
    state: &'static str,
    return_code: Option<i32>,
}

impl Progress {
    /// Of a server that is ready as soon as it answers.
    pub(crate) fn without_hooks() -> Self {
        let phases = Phase::ALL.map(|phase| PhaseProgress { completed: phase != Phase::Shutdown, scripts: Vec::new() });
        Self(Mutex::new(phases))
    }

    pub(super) fn begin(&self, phase: Phase, script: &Path) {
        let run = Run { script: script.display().to_string(), state: "running", return_code: None };
        self.0.lock()[phase as usize].scripts.push(run);
    }

    /// Ends the script that began last.
    pub(super) fn end(&self, phase: Phase, return_code: i32) {
        if let Some(run) = self.0.lock()[phase as usize].scripts.last_mut() {
            run.state = if return_code == 0 { "successful" } else { "error" };
            run.return_code = Some(return_code);
        }
    }

    pub(super) fn complete(&self, phase: Phase) {
        self.0.lock()[phase as usize].completed = true;
    }

    pub(crate) fn report(&self) -> Value {
        let mut report = json!({"completed": {}, "scripts": {}});
        for (phase, progress) in Phase::ALL.iter().zip(&*self.0.lock()) {
            report["completed"][phase.name()] = progress.completed.into();
            report["scripts"][phase.name()] = json!(progress.scripts);
        }
        report
    }

    /// `None` if no phase has that name.
    pub(crate) fn report_of(&self, name: &str) -> Option<Value> {
        let phase = Phase::ALL.into_iter().find(|phase| phase.name().eq_ignore_ascii_case(name))?;
        Some(json!(self.0.lock()[phase as usize]))
    }
}

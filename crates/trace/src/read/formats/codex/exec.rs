//! The output of `codex exec --json`, which has a thread's totals but no requests and no model.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::AGENT;
use super::records::Tokens;
use crate::read::Error;
use crate::read::formats::{Format, Identity};
use crate::read::input::{self, Reader};
use crate::read::recognise::Fields;
use crate::{ModelUsage, Trace, Usage};

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    thread_id: Option<String>,
    usage: Option<Tokens>,
}

/// The thread's rollout says all of this and more, so this file is a mere part of one that is found.
pub(in crate::read) fn recognise(fields: &Fields) -> Option<Identity> {
    (fields.text("type") == "thread.started").then(|| {
        let thread: Option<String> = fields.get("thread_id");
        Identity { parent: thread.clone(), totals_of: thread, ..Format::CodexExec.into() }
    })
}

pub(in crate::read) fn read(path: &Path, reader: &mut Reader) -> Result<Trace, Error> {
    let mut totals = BTreeMap::new();
    let (mut thread, mut is_closed) = (None, false);
    reader.lines(path, |line| {
        // Codex mixes its notices to the user into this output.
        if line.starts_with('{')
            && let Some(line) = input::record::<Line>(line, &["turn.completed"])?
        {
            thread = line.thread_id.or(thread.take());
            totals.extend(line.usage.map(|total| (thread.clone(), Usage::from(total))));
            is_closed = line.kind == "turn.completed";
        }
        Ok(())
    })?;
    Ok(Trace {
        agent: Some(AGENT.into()),
        unmetered: totals.is_empty(),
        estimated: !is_closed,
        unattributed: totals.into_values().map(|usage| ModelUsage::new("", usage)).collect(),
        ..Trace::default()
    })
}

//! What Gemini CLI and Qwen Code print with `--output-format`, read for its closing totals.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::parts::Tokens;
use super::{GEMINI_CLI, QWEN_CODE};
use crate::read::Error;
use crate::read::formats::{Format, Identity};
use crate::read::input::{self, Reader};
use crate::read::recognise::Fields;
use crate::{ModelUsage, Trace};

#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type")]
    kind: Option<String>,
    model: Option<String>,
    qwen_code_version: Option<String>,
    stats: Option<Value>,
    usage: Option<Value>,
}

/// The session's own log says more, so this file is a mere part of one that is found.
pub(in crate::read) fn recognise(fields: &Fields) -> Option<Identity> {
    let is_output = fields.has("qwen_code_version")
        || (fields.text("type") == "init" && fields.has("session_id") && fields.has("model"))
        || (fields.has("response") || fields.has("session_id"))
            && fields.get::<Value>("stats").is_some_and(|stats| stats["models"].is_object());
    is_output.then(|| {
        let parent: Option<String> = fields.get("session_id");
        let totals_of = parent.clone().filter(|_| fields.has("qwen_code_version"));
        Identity { parent, totals_of, ..Format::GeminiOutput.into() }
    })
}

pub(in crate::read) fn read(path: &Path, reader: &mut Reader) -> Result<Trace, Error> {
    let (mut model, mut is_qwen, mut totals) = (String::new(), false, BTreeMap::new());
    reader.records(path, &["\"stats\"", "\"result\"", "\"init\""], &mut |line| {
        let Some(line) = input::record::<Line>(line, &["result"])? else { return Ok(()) };
        is_qwen |= line.qwen_code_version.is_some();
        model = line.model.unwrap_or(std::mem::take(&mut model));
        let stats =
            line.stats.or(line.usage).filter(|_| line.kind.is_none_or(|kind| kind == "result"));
        // Qwen Code's totals run on from those of the session that it resumed.
        if is_qwen && stats.is_some() {
            totals.clear();
        }
        for (model, tokens) in stats.iter().flat_map(|stats| by_model(stats, &model)) {
            let tokens = Tokens::deserialize(tokens).map_err(|_| input::Damaged)?;
            *totals.entry(model.to_owned()).or_default() += tokens.usage();
        }
        Ok(())
    })?;
    Ok(Trace {
        agent: Some(if is_qwen { QWEN_CODE } else { GEMINI_CLI }.into()),
        unmetered: totals.is_empty(),
        unattributed: totals
            .into_iter()
            .map(|(model, usage)| ModelUsage::new(model, usage))
            .collect(),
        ..Trace::default()
    })
}

fn by_model<'a>(stats: &'a Value, main_model: &'a str) -> Vec<(&'a str, &'a Value)> {
    let own =
        |(model, stats): (&'a String, &'a Value)| (&**model, stats.get("tokens").unwrap_or(stats));
    stats["models"]
        .as_object()
        .map_or(vec![(main_model, stats)], |all| all.iter().map(own).collect())
}

//! Whether a trial ended through the agent's own fault or the provider's.
//!
//! Harbor's versions give the same provider error different names, and older ones raise nothing at
//! all. So the error's text and the end of the agent's output are read too.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use crate::Fault;
use crate::read::input;
use crate::read::lines::Lines;

/// How many of the last lines of an agent's output can hold the error that ended it.
const LAST_LINES: usize = 12;

/// How an agent stopped, which decides how much of its plain output can be an error of its own.
/// One that finishes may well speak of errors, and one that is killed may be printing a tool's.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    Finished,
    Killed,
    BrokeOff,
}

impl Fault {
    /// The fault that some output ends in.
    pub(super) fn ending<'a>(
        lines: impl DoubleEndedIterator<Item = &'a str>,
        exit: Exit,
    ) -> Option<Self> {
        let plain_lines = match exit {
            Exit::Finished => 0,
            Exit::Killed => 1,
            Exit::BrokeOff => LAST_LINES,
        };
        for (index, line) in lines.rev().take(LAST_LINES).enumerate() {
            let line = line.trim_start_matches("stdout: ").trim_start_matches("stderr: ");
            match serde_json::from_str::<Value>(line) {
                Ok(event) if event.is_object() => match Event::of(&event, exit) {
                    Event::Failed(error) => return Some(Self::of_failed_call(&error)),
                    Event::Served => return None,
                    Event::Other => {}
                },
                // An event that was cut short can hold any tool's output.
                _ if index >= plain_lines || line.starts_with('{') || line.contains(r"\n") => {}
                _ => match Self::in_text(line) {
                    None => {}
                    fault => return fault,
                },
            }
        }
        None
    }

    /// The fault that the output saved in these folders ends in.
    pub(super) fn in_output(folders: &[PathBuf], exit: Exit) -> Option<Self> {
        let files = folders.iter().flat_map(|folder| {
            WalkDir::new(folder).max_depth(2).sort_by_file_name().into_iter().flatten()
        });
        let mut outputs = files.filter(|file| file.file_type().is_file() && is_output(file));
        outputs.find_map(|file| {
            Self::ending(last_lines(file.path())?.iter().map(String::as_str), exit)
        })
    }
}

/// Harbor saves an agent's output as `NAME.txt`, and older versions in a folder for each command.
fn is_output(file: &walkdir::DirEntry) -> bool {
    let name = file.file_name().to_string_lossy();
    let folder = file.path().parent().and_then(Path::file_name).unwrap_or_default();
    match file.depth() {
        1 => {
            [".txt", ".jsonl"].iter().any(|end| name.contains(end))
                && !name.starts_with("instruction")
        }
        _ => folder.to_string_lossy().starts_with("command-") && name.starts_with("std"),
    }
}

fn last_lines(path: &Path) -> Option<VecDeque<String>> {
    let mut lines = Lines::new(input::open(path).ok()?, 64 << 10);
    let mut last = VecDeque::new();
    while let Ok(Some(line)) = lines.next() {
        if !line.is_empty() {
            last.drain(..last.len().saturating_sub(LAST_LINES - 1));
            last.push_back(input::decode(line).into_owned());
        }
    }
    Some(last)
}

/// What one event in an agent's JSON output says of the provider.
enum Event {
    Failed(String),
    /// The model answered, so earlier errors were overcome.
    Served,
    Other,
}

impl Event {
    fn of(event: &Value, exit: Exit) -> Self {
        let message = &event["message"];
        let first = |places: &[&Value]| {
            let found = places.iter().find(|place| !place.is_null()).unwrap_or(&event);
            let text = found.as_str().or(found["message"].as_str());
            Self::Failed(text.map_or_else(|| found.to_string(), Into::into))
        };
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match (&*word(&event["type"]), &*word(&event["subtype"])) {
            // Claude Code's own limits have subtypes of their own. Any other error is unexplained,
            // unless it is how Claude Code takes being killed.
            ("result", subtype) if subtype.starts_with("error_max_") => Self::Served,
            ("result", subtype) if subtype.starts_with("error_") => {
                let said = event["errors"].to_string();
                match exit {
                    Exit::Killed if Fault::in_text(&said).is_none() => Self::Other,
                    _ => Self::Failed(format!("{subtype}: {said}")),
                }
            }
            ("result", _) if event["is_error"] == true || event["status"] == "error" => {
                first(&[&event["result"], &event["error"]])
            }
            ("result", _)
                if word(&event["result"]).trim_start_matches('[').starts_with("API Error") =>
            {
                first(&[&event["result"]])
            }
            ("error" | "turn.failed" | "session.error", _) | ("system", "api_retry") => {
                first(&[&event["error"], message, &event["data"]])
            }
            (_, _) if message["stopReason"] == "error" => first(&[&message["errorMessage"]]),
            ("model.call_failure", _) => {
                first(&[&event["data"]["errorMessage"], &event["data"]["statusCode"]])
            }
            ("model.call_finished", _) if event["data"]["outcome"] != "error" => Self::Served,
            ("assistant", _) if !event["error"].is_null() => {
                first(&[&message["content"][0]["text"]])
            }
            // Copilot CLI ends with a result whatever happened.
            ("result", _) if event["exitCode"].as_i64().is_some_and(|code| code != 0) => {
                Self::Other
            }
            ("item.completed", _) if event["item"]["type"] == "error" => Self::Other,
            (
                "result" | "turn.completed" | "item.started" | "item.completed" | "assistant"
                | "user" | "assistant.message" | "step_finish" | "tool_use" | "tool_call"
                | "turn_end",
                _,
            ) => Self::Served,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_providers(output: &str, exit: Exit) -> bool {
        matches!(Fault::ending(output.lines(), exit), Some(Fault::Provider(_)))
    }

    #[test]
    fn a_failed_last_call_is_the_providers_fault_whatever_it_says() {
        for output in [
            r#"{"type":"turn.failed","error":{"message":"Something never seen"}}"#,
            r#"{"type":"result","subtype":"success","is_error":true,"result":"Résumé later"}"#,
            r#"{"type":"result","subtype":"error_during_execution","errors":["Never seen"]}"#,
            r#"{"type":"result","subtype":"error_of_a_later_version"}"#,
            r#"{"type":"system","subtype":"api_retry","error":"server_error"}"#,
            r#"{"type":"error","error":{"name":"APIError","data":{"statusCode":529}}}"#,
            r#"{"type":"model.call_failure","data":{"statusCode":529}}"#,
            r#"{"type":"turn_end","message":{"stopReason":"error","errorMessage":"503"}}"#,
            "{\"type\":\"session.error\",\"data\":{}}\n{\"type\":\"result\",\"exitCode\":1}",
        ] {
            assert!(is_providers(output, Exit::Finished), "{output}");
        }
    }

    #[test]
    fn errors_that_were_overcome_or_the_agents_own_are_not() {
        for output in [
            "{\"type\":\"error\",\"message\":\"Rate limit reached\"}\n{\"type\":\"turn.completed\"}",
            r#"{"type":"turn.failed","error":{"message":"Ran out of room in the context window"}}"#,
            r#"{"type":"result","is_error":true,"result":"Prompt is too long"}"#,
            r#"{"type":"result","subtype":"error_max_turns","is_error":true}"#,
            r#"{"type":"result","is_error":false,"result":"I fixed the rate limit error."}"#,
            r#"{"type":"item.completed","item":{"output":"503 Service Unavailable"#,
        ] {
            assert!(!is_providers(output, Exit::BrokeOff), "{output}");
        }
    }

    #[test]
    fn an_agent_that_is_killed_for_its_time_may_end_in_an_error_of_its_own() {
        let aborted =
            r#"{"type":"result","subtype":"error_during_execution","errors":["Aborted"]}"#;
        assert!(!is_providers(&format!("{{\"type\":\"assistant\"}}\n{aborted}"), Exit::Killed));
        let retry = r#"{"type":"system","subtype":"api_retry","error":"server_error"}"#;
        assert!(is_providers(&format!("{retry}\n{aborted}"), Exit::Killed));
    }

    #[test]
    fn plain_text_counts_only_where_it_can_have_ended_the_agent() {
        let output = "Working.\nlitellm.RateLimitError: slow down";
        assert!(is_providers(output, Exit::Killed) && !is_providers(output, Exit::Finished));
        let more = format!("{output}\nWorking.");
        assert!(is_providers(&more, Exit::BrokeOff) && !is_providers(&more, Exit::Killed));
    }
}

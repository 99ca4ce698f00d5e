//! Inspect's archives.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{Folder, buckets, outline};

fn archive(version: &str, usage: &Value) -> Vec<u8> {
    let calls = json!([{"id": "1", "function": "bash", "arguments": {"cmd": "attachment://c"}}]);
    let asked = json!({"role": "assistant", "content": "", "tool_calls": calls});
    let messages = json!([{"role": "user", "content": "Go"}, asked, {"role": "tool", "tool_call_id": "1", "content": "attachment://r"}]);
    let event = |length: u8, reply: &Value, cache: &str| json!({"event": "model", "model": "openai/gpt-5.4", "input_refs": [[0, length]], "cache": cache, "output": {"choices": [{"message": reply}], "usage": usage}});
    let done = json!({"role": "assistant", "content": "Done"});
    let sample = json!({
        "id": 7, "epoch": 2, "scores": {"match": {"value": "C"}, "odd": {"value": "NAN"}},
        "events": [{"event": "span_begin"}, event(1, &asked, "write"), event(3, &done, "write"), event(3, &done, "read")],
        "attachments": {"c": "ls", "r": "files"}, "events_data": {"messages": messages},
    });
    let header = json!({"eval": {"task": "suite", "packages": {"inspect_ai": version}}});
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("_journal/start.json", header), ("samples/7_epoch_2.json", sample)] {
        zip.start_file(
            name,
            SimpleFileOptions::default().compression_method(CompressionMethod::Zstd),
        )
        .unwrap();
        zip.write_all(content.to_string().replace("\"NAN\"", "NaN").as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_sample_is_a_trial_whichever_way_its_version_counts_input() {
    for (version, input) in [("0.3.299", 40), ("0.3.150", 100), ("0.3.150", 40)] {
        let usage = json!({"input_tokens": input, "input_tokens_cache_read": 60, "output_tokens": 9, "total_tokens": 109});
        let run = Folder::new().bytes("log.eval", archive(version, &usage)).run();
        assert_eq!(buckets(run.usage()), [80, 120, 0, 0, 18]);
        assert_eq!(
            outline(run.threads[0].blocks()),
            ["user Go", "call ls", "result files", "said Done"]
        );
        assert_eq!(
            (run.labels.task.as_deref(), run.labels.repeat, run.labels.success),
            (Some("7"), Some(2), Some(true))
        );
    }
}

#[test]
fn a_cut_archive_is_named_as_damaged() {
    let error =
        Folder::new().bytes("log.eval", &archive("0.3.299", &json!({}))[..99]).error("log.eval");
    assert!(error.contains("log.eval") && error.contains("copy it again"), "{error}");
}

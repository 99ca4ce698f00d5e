use std::time::Duration;

use poundwise_wire::{Api, Endpoint, Failure, FailureKind};
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

fn failure(status: u16, headers: &[(&'static str, &str)], error: Value) -> Failure {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    Failure::of_response(status, &headers, json!({ "error": error }).to_string().as_bytes())
}

#[test]
fn passing_failures_back_off_from_half_a_second_to_eight() {
    for status in [408, 409, 429, 500, 503, 529] {
        for (retries, most) in [(0, 0.5), (1, 1.0), (4, 8.0), (40, 8.0)] {
            let delay = failure(status, &[], json!({})).retry_delay(retries).unwrap().as_secs_f64();
            assert!((most * 0.75..=most).contains(&delay), "{status}: {delay}");
        }
    }
    for status in [400, 401, 402, 403, 404, 413] {
        assert_eq!(failure(status, &[], json!({})).retry_delay(0), None);
    }
}

#[test]
fn the_servers_word_on_retrying_counts() {
    let delay = |status, header| failure(status, &[header], json!({})).retry_delay(0);
    assert_eq!(delay(429, ("retry-after", "3")), Some(Duration::from_secs(3)));
    assert_eq!(delay(429, ("retry-after", "121")), None);
    assert!(delay(429, ("retry-after", "-1")).is_some());
    assert_eq!(delay(500, ("x-should-retry", "false")), None);
    assert!(delay(400, ("x-should-retry", "true")).is_some());
}

#[test]
fn a_429_for_lack_of_money_is_never_retried() {
    let anthropic = json!({ "type": "rate_limit_error", "details": { "error_code": "enforced_spend_limit_reached" } });
    for error in [
        anthropic,
        json!({ "code": "project_spend_limit_exceeded" }),
        json!({ "type": "insufficient_quota" }),
    ] {
        let failure = failure(429, &[("x-should-retry", "true")], error);
        assert_eq!((failure.kind, failure.retry_delay(0)), (FailureKind::Quota, None));
    }
}

#[test]
fn an_error_that_we_write_reads_back_as_the_same_kind() {
    let failures = [
        Failure::new(429, "credit_balance_exhausted", "No credit."),
        Failure::new(400, "context_length_exceeded", "prompt is too long: 9 > 8"),
        Failure::new(401, "", "Who?"),
    ];
    for (api, written) in
        Api::ALL.into_iter().flat_map(|api| failures.iter().map(move |failure| (api, failure)))
    {
        let read = failure(written.status.unwrap(), &[], written.body(api)["error"].take());
        assert_eq!((read.kind, &read.message), (written.kind, &written.message));
    }
}

#[test]
fn an_endpoint_never_shows_a_credential() {
    let error = Endpoint::new("http://me:hunter2@127.0.0.1/v1", None).unwrap_err();
    assert!(!error.to_string().contains("hunter2"));
    let endpoint = Endpoint::new("http://127.0.0.1/v1", Some("hunter2\r\n")).unwrap();
    assert_eq!(endpoint.key(), Some("hunter2"));
    assert!(!format!("{endpoint:?}").contains("hunter2"));
}

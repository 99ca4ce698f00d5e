//! Whose fault an error in another tool's records is, judged by its words.

use std::sync::LazyLock;

use regex::Regex;

/// How much of an error is kept, in characters.
const LONGEST_DETAIL: usize = 300;

/// Refusals that the agent's own requests caused.
static OWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"context.?(window|length)|prompt is too long|input is too long|maximum context",
        r"token count exceeds|request.?too.?large|output.?(token|length).?(maximum|exceeded)",
        r"max.?output.?tokens|max(imum)?.(number of )?(session )?turns|max_budget|LimitsExceeded",
        r"usage policy|legal/aup|content.?(filter|policy)|safety.?(system|measure|refusal)",
        r"cybersecurity risk|cyber.?(verification|related)|can.t help with this",
    ])
});

/// How providers' failures read in plain text, and in the names of exceptions.
static PROVIDERS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"API ?\w*Error|rate.?limit(ed|.?error|.?exceeded| reached)|too many requests",
        r"litellm\.\w*(Error|Timeout)|usage.?limit|spend(ing)?.?limit|hit your \w* ?limit|quota.?(exceeded|exhausted|error)",
        r"(exceeded|exhausted|insufficient).{1,20}(quota|credits|balance)|credit balance",
        r"no credits|unpaid invoice|payment required|budget has been exceeded|RESOURCE_EXHAUSTED",
        r"overloaded|at capacity|service.?unavailable|internal.?server.?error|bad gateway",
        r"gateway time.?out|unexpected status (40[1-389]|429|5\d\d)|stream (disconnected|closed)",
        r"(invalid|incorrect).?(x-)?api.?key|not logged in|authentication.?(error|failed)",
        r"token has expired|model.?not.?found|error when talking to|could not resolve host",
        r"ECONNRE(SET|FUSED)|connection.?(error|refused|reset|timed out)|request timed out",
    ])
});

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?i){}", alternatives.join("|"))).expect("the pattern is valid")
}

/// Whose fault ended a trial.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    /// The agent's own, so the trial counts.
    Agent,
    /// The provider's, with what was said of it.
    Provider(String),
}

impl Fault {
    /// The fault behind a model call that is known to have failed. It is the agent's only if its
    /// text shows that.
    pub fn of_failed_call(error: &str) -> Self {
        if OWN.is_match(error) {
            Self::Agent
        } else {
            Self::Provider(error.trim().chars().take(LONGEST_DETAIL).collect())
        }
    }

    /// The fault that a line of plain text tells of, if any.
    pub fn in_text(line: &str) -> Option<Self> {
        (OWN.is_match(line) || PROVIDERS.is_match(line)).then(|| Self::of_failed_call(line))
    }
}

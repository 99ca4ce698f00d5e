//! A trial's `result.json`: its totals, its reward and what ended it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::fairness::Exit;
use crate::Fault;
use crate::count::{Amount, Count};
use crate::read::content::time;
use crate::{Counts, ModelUsage, Outcome, Overlap, Trace};

/// Exceptions after which Harbor itself does not count a reward. Any other name leaves it valid.
#[rustfmt::skip]
const INFRASTRUCTURE: &[&str] = &[
    "APIConnectionError", "APIError", "APIResponseValidationError", "AddTestsDirError",
    "AgentAuthenticationError", "AgentSetupTimeoutError", "ApiConnectionClosedError",
    "ApiConnectionError", "ApiError", "ApiInternalServerError", "ApiOverloadedError",
    "ApiProviderResourceNotFoundError", "ApiRateLimitError", "ApiResponseStalledError",
    "ApiUsageLimitError", "AuthenticationError", "BadRequestError", "BudgetExceededError",
    "CancelledError", "DownloadVerifierDirError", "DspyImportError", "EnvironmentStartTimeoutError",
    "GKEExecStreamClosedError", "GKEPodNotFoundError", "HealthcheckError", "InternalServerError",
    "MemoryLimitExceededError", "MissingExtraError", "ModelNotFoundError", "NetworkConnectionError",
    "NotFoundError", "PermissionDeniedError", "RateLimitError", "RegradeError",
    "RewardFileEmptyError", "RewardFileNotFoundError", "RuntimeRequestError", "SSHAccessError",
    "SandboxBuildFailedError", "SandboxLikelyOutOfMemoryError", "ServiceOperationsUnsupportedError",
    "ServiceUnavailableError", "Timeout", "UnknownApiError", "UnprocessableEntityError",
    "UnsupportedModelParametersError", "UnsupportedParamsError", "VercelScopeError",
    "VerifierOutputParseError", "VerifierTimeoutError",
];

/// Exceptions that are the agent's own failure, even if no verifier ran after them.
const AGENT_FAULTS: &[&str] = &[
    "AgentSafetyRefusalError",
    "AgentTimeoutError",
    "ContentPolicyViolationError",
    "ContextLengthExceededError",
    "ContextWindowExceededError",
    "NonZeroAgentExitCodeError",
    "OutputLengthExceededError",
    "OutputTokenExceededError",
];

/// A trial's result, or one step's.
#[derive(Deserialize)]
pub(super) struct TrialResult {
    pub task_name: Option<String>,
    pub source: Option<String>,
    pub task_checksum: Option<String>,
    #[serde(default)]
    pub agent_info: Value,
    agent_result: Option<Totals>,
    #[serde(default)]
    verifier_result: Value,
    reward_valid: Option<bool>,
    #[serde(default)]
    exception_info: Value,
    pub started_at: Option<String>,
    #[serde(default)]
    agent_execution: Value,
    step_results: Option<Vec<TrialResult>>,
}

#[derive(Deserialize)]
pub(super) struct Totals {
    n_input_tokens: Count,
    n_cache_tokens: Count,
    n_output_tokens: Count,
    cost_usd: Amount,
    model_usage: Option<BTreeMap<String, Totals>>,
}

impl TrialResult {
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.step_results.iter().flatten())
    }

    /// The trial's totals, or else each step's.
    pub fn counted(&self) -> impl Iterator<Item = &Totals> {
        let parts = self.parts().take(if self.agent_result.is_some() { 1 } else { usize::MAX });
        parts.filter_map(|part| part.agent_result.as_ref())
    }

    /// Harbor's totals count cache writes as plain input, so a bill from them is an estimate.
    pub fn totals(&self) -> Trace {
        let model = self.agent_info["model_info"]["name"].as_str().unwrap_or_default();
        let mut unattributed = Vec::new();
        for totals in self.counted() {
            match totals.model_usage.as_ref().filter(|models| !models.is_empty()) {
                Some(models) => unattributed
                    .extend(models.iter().filter_map(|(model, totals)| totals.of(model))),
                None => unattributed.extend(totals.of(model)),
            }
        }
        let unmetered = unattributed.is_empty();
        Trace { unattributed, unmetered, estimated: !unmetered, ..Trace::default() }
    }

    pub fn agent_seconds(&self) -> Option<f64> {
        let [start, end] =
            ["started_at", "finished_at"].map(|name| time(self.agent_execution[name].as_str()?));
        Some(end?.duration_since(start?).as_secs_f64())
    }

    pub fn exceptions(&self) -> impl Iterator<Item = (&str, &Value)> {
        let infos = self.parts().map(|part| &part.exception_info);
        infos.filter_map(|info| Some((info["exception_type"].as_str()?, &info["policy_override"])))
    }

    /// Whose fault ended the trial, where its exception or the agent's output tells.
    pub fn fault(&self, folders: &[PathBuf], trace: &Trace) -> Option<Fault> {
        let mut exceptions = self.parts().map(|part| &part.exception_info);
        let Some(exception) = exceptions.find(|info| info["exception_type"].is_string()) else {
            let exit = if self.used_no_tokens() { Exit::BrokeOff } else { Exit::Finished };
            return Fault::in_output(folders, exit);
        };
        let text = |key| exception[key].as_str().unwrap_or_default();
        let (name, message) = (text("exception_type"), text("exception_message"));
        let is_of_model = Fault::in_text(name).is_some() || name == "BadRequestError";
        if INFRASTRUCTURE.contains(&name) && !is_of_model {
            return None;
        }
        // The message opens with the command, and so with the task's own words.
        let said = message.split_once("\nstdout: ").map_or(message, |(_, output)| output);
        let was_working = name == "AgentTimeoutError" && !self.used_no_tokens();
        let counted_none = self.counted().any(|totals| totals.n_input_tokens.0 == Some(0));
        let unserved = || Fault::Provider(format!("{name}, before any request was answered"));
        Fault::in_output(folders, if was_working { Exit::Killed } else { Exit::BrokeOff })
            .or_else(|| Fault::ending(said.lines(), Exit::BrokeOff))
            .or_else(|| Fault::in_text(name))
            .or_else(|| (counted_none && trace.unmetered).then(unserved))
    }

    /// Whether Harbor saw the agent use no token, or could not tell.
    fn used_no_tokens(&self) -> bool {
        self.counted().all(|totals| totals.n_output_tokens.or_zero() == 0)
    }

    /// The reward, if it counts. It does after any error that `is_own`, the agent's doing.
    pub fn reward(&self, is_own: bool) -> Option<f64> {
        let is_valid = |(name, policy): (&str, &Value)| {
            policy["has_valid_reward"]
                .as_bool()
                .unwrap_or(is_own || !INFRASTRUCTURE.contains(&name))
        };
        let rewards = self.verifier_result["rewards"].as_object()?;
        let only = rewards.values().next().filter(|_| rewards.len() == 1);
        let counts = self
            .reward_valid
            .filter(|_| !is_own)
            .unwrap_or_else(|| self.exceptions().all(is_valid));
        rewards.get("reward").or(only)?.as_f64().filter(|_| counts)
    }

    /// Whether the agent's own fault ended the trial before it was graded.
    pub fn gave_out(&self, is_own: bool) -> bool {
        let is_own = |(name, policy): (&str, &Value)| {
            (is_own || AGENT_FAULTS.contains(&name)) && policy["has_valid_reward"] != false
        };
        self.verifier_result["rewards"].is_null()
            && self.exceptions().next().is_some()
            && self.exceptions().all(is_own)
    }

    pub fn ending(&self, success: Option<bool>) -> Outcome {
        match (success, self.exceptions().next().map(|(name, _)| name)) {
            (Some(true), _) => Outcome::Passed,
            (Some(_), Some("AgentTimeoutError")) => Outcome::Timeout,
            (Some(_), _) => Outcome::Failed,
            (None, None | Some("CancelledError")) => Outcome::Unfinished,
            (None, Some(_)) => Outcome::InfraError,
        }
    }
}

impl Totals {
    pub fn cost(&self) -> Option<f64> {
        self.cost_usd.0.or_else(|| self.model_usage.as_ref()?.values().map(Self::cost).sum())
    }

    fn of(&self, model: &str) -> Option<ModelUsage> {
        let counts = Counts {
            input: self.n_input_tokens.0?,
            cache_read: self.n_cache_tokens.or_zero(),
            output: self.n_output_tokens.or_zero(),
            ..Counts::default()
        };
        // Harbor writes zeros for an agent whose usage it could not find.
        let usage = Some(counts.usage(Overlap::OPENAI)).filter(|usage| usage.total() > 0)?;
        Some(ModelUsage::new(model, usage))
    }
}

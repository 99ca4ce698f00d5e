//! The parts of Harbor's task format that we refuse, each by its name.

use std::path::Path;

use crate::config::{Config, Network, expand};

/// What a task uses that we don't support.
pub(crate) fn unsupported(dir: &Path, config: &Config) -> Vec<String> {
    let Config { agent, verifier, environment, .. } = config;
    let networks = [config.network(agent), config.network(verifier)];
    let separate = verifier.environment_mode.as_deref() == Some("separate");
    let composed = ["yaml", "yml"].map(|end| dir.join(format!("environment/docker-compose.{end}")));
    let features = [
        (!config.steps.is_empty(), "several steps ([[steps]])"),
        (composed.iter().any(|file| file.exists()), "services (environment/docker-compose.yaml)"),
        (dir.join("trajectory.json").exists(), "earlier context (trajectory.json)"),
        (
            environment.os.as_ref().is_some_and(|os| !os.eq_ignore_ascii_case("linux")),
            "Windows (environment.os)",
        ),
        (environment.gpus.is_some_and(|gpus| gpus > 0), "GPUs (environment.gpus)"),
        (environment.tpu.is_some(), "a TPU (environment.tpu)"),
        (environment.skills_dir.is_some(), "skills (environment.skills_dir)"),
        (networks.contains(&Network::Allowlist), "a list of hosts (network_mode = \"allowlist\")"),
        (
            networks[0] != networks[1] && config.metadata.poundwise.is_none(),
            "a network that changes for grading (agent.network_mode, verifier.network_mode)",
        ),
        (
            separate || verifier.environment.is_some(),
            "a separate verifier (verifier.environment_mode)",
        ),
        (!verifier.collect.is_empty(), "collection hooks ([[verifier.collect]])"),
    ];
    let mut found: Vec<_> =
        features.iter().filter(|(used, _)| *used).map(|(_, name)| (*name).to_owned()).collect();

    for server in &environment.mcp_servers {
        let transport = server.transport.as_deref().unwrap_or("sse");
        if transport != "stdio" {
            found.push(format!("MCP over {transport} (environment.mcp_servers, {})", server.name));
        }
    }
    for (table, variables) in [
        ("environment", &environment.env),
        ("verifier", &verifier.env),
        ("solution", &config.solution.env),
    ] {
        let wanted = variables.values().filter_map(|value| expand(value).err());
        found.extend(wanted.map(|name| format!("the host's ${name} ({table}.env)")));
    }
    found
}

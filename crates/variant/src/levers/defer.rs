//! `tools.defer` and `tools.namespaces`: keeps tools out of the prompt until a search finds them.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet, GlobSetBuilder};
use poundwise_trace::{Edit, ToolDef, ToolKind};

use crate::{Error, Tools};

#[derive(Debug, Clone)]
pub(crate) struct Deferral {
    names: GlobSet,
    namespaces: Vec<(String, GlobSet)>,
}

impl Deferral {
    pub(crate) fn new(tools: &Tools) -> Result<Self, Error> {
        let namespaces = tools.namespaces.iter();
        let namespaces =
            namespaces.map(|(name, globs)| Ok((name.clone(), compile("tools.namespaces", globs)?)));
        Ok(Self {
            names: compile("tools.defer", &tools.defer)?,
            namespaces: namespaces.collect::<Result<_, Error>>()?,
        })
    }

    /// The search tool itself is never deferred, or nothing could be found.
    pub(crate) fn defers(&self, tool: &str) -> bool {
        (self.names.is_match(tool) || self.namespace(tool).is_some()) && !is_search(tool)
    }

    pub(crate) fn namespace(&self, tool: &str) -> Option<&str> {
        let found = self.namespaces.iter().find(|(_, globs)| globs.is_match(tool));
        found.map(|(name, _)| name.as_str())
    }

    pub(crate) fn edit(&self, tools: &[ToolDef]) -> Option<Edit> {
        let newly_deferred = tools.iter().filter(|tool| !tool.deferred && self.defers(&tool.name));
        let names: Vec<String> = newly_deferred.map(|tool| tool.name.clone()).collect();
        let mut namespaces = BTreeMap::<String, Vec<String>>::new();
        for name in &names {
            if let Some(namespace) = self.namespace(name) {
                namespaces.entry(namespace.into()).or_default().push(name.clone());
            }
        }
        let add_search = !tools.iter().any(|tool| is_search(&tool.name));
        (!names.is_empty()).then_some(Edit::DeferTools { names, namespaces, add_search })
    }
}

fn is_search(tool: &str) -> bool {
    ToolKind::of(tool) == ToolKind::ToolSearch
}

fn compile(key: &'static str, globs: &[String]) -> Result<GlobSet, Error> {
    let refuse = |error: globset::Error| Error::key(key, format!("has a bad pattern: {error}"));
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(Glob::new(glob).map_err(refuse)?);
    }
    set.build().map_err(refuse)
}

//! Claude Code's session logs, with their subagents' files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem::Finder;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use walkdir::WalkDir;

use super::conversation::{Conversation, Conversations};
use super::message::{Blocks, Message, Parts};
use super::{AGENT, attachment};
use crate::Trace;
use crate::read::content::Str;
use crate::read::discover::Run;
use crate::read::formats::{Format, Identity};
use crate::read::input::{self, Damaged, Reader};
use crate::read::recognise::Fields;
use crate::read::{Detail, Error};

const NEEDED: &[&str] = &["user", "assistant"];

static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"usage\""));

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a, C> {
    #[serde(rename = "type", default, borrow)]
    kind: Str<'a>,
    #[serde(borrow)]
    subtype: Option<Str<'a>>,
    #[serde(borrow)]
    message: Option<Message<'a, C>>,
    #[serde(borrow)]
    timestamp: Option<Str<'a>>,
    #[serde(borrow)]
    request_id: Option<Str<'a>>,
    #[serde(borrow)]
    cwd: Option<Str<'a>>,
    is_sidechain: Option<bool>,
    #[serde(borrow)]
    agent_id: Option<Str<'a>>,
    #[serde(borrow)]
    attachment: Option<&'a RawValue>,
    #[serde(borrow)]
    data: Option<Box<Progress<'a, C>>>,
    #[serde(rename = "parentToolUseID", borrow)]
    parent_call: Option<Str<'a>>,
}

/// Older versions log a subagent's messages inside its parent's `progress` lines.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Progress<'a, C> {
    #[serde(borrow)]
    agent_id: Option<Str<'a>>,
    #[serde(borrow)]
    message: Option<Line<'a, C>>,
}

pub(in crate::read) fn recognise(fields: &Fields) -> Option<Identity> {
    (NEEDED.contains(&&*fields.text("type")) && fields.has("message")).then(|| {
        let id = fields.get("sessionId");
        let is_subagent = fields.get("isSidechain") == Some(true);
        let (session, parent) = if is_subagent { (None, id) } else { (id, None) };
        Identity { session, parent, ..Format::ClaudeSession.into() }
    })
}

/// The subagents' files for the sessions in a folder.
pub(in crate::read) fn subagent_files(folder: &Path) -> Vec<PathBuf> {
    let is_near =
        |entry: &walkdir::DirEntry| entry.depth() != 2 || entry.file_name() == "subagents";
    let root = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let entries = WalkDir::new(root).into_iter().filter_entry(is_near).flatten();
    let is_log = |entry: &walkdir::DirEntry| {
        entry.file_type().is_file() && entry.file_name().to_string_lossy().starts_with("agent-")
    };
    entries.filter(is_log).map(walkdir::DirEntry::into_path).collect()
}

pub(in crate::read) fn read(run: &Run, reader: &mut Reader) -> Result<Trace, Error> {
    let agent_of =
        |path: &PathBuf| Some(path.file_stem()?.to_str()?.strip_prefix("agent-")?.to_owned());
    let mut session = Session {
        trace: Trace { agent: Some(AGENT.into()), ..Trace::default() },
        conversations: Conversations::new(),
        agents_with_files: run.parts.iter().filter_map(agent_of).collect(),
        detail: reader.detail,
    };
    for (index, path) in std::iter::once(&run.main).chain(&run.parts).enumerate() {
        let part = (index > 0).then(|| path.to_string_lossy());
        reader.lines(path, |line| session.line(line, part.as_deref()))?;
    }
    Ok(Trace { threads: session.conversations.into_threads(), ..session.trace })
}

struct Session {
    trace: Trace,
    conversations: Conversations,
    agents_with_files: FxHashSet<String>,
    detail: Detail,
}

impl Session {
    fn line(&mut self, line: &[u8], part: Option<&str>) -> Result<(), Damaged> {
        match self.detail {
            Detail::Full => self.record::<Parts>(input::record(line, NEEDED)?, part),
            Detail::Usage if self.trace.started.is_none() || USAGE.find(line).is_some() => {
                self.record::<IgnoredAny>(input::record(line, NEEDED)?, part);
            }
            Detail::Usage => input::skip(line)?,
        }
        Ok(())
    }

    fn record<C: Blocks>(&mut self, line: Option<Line<C>>, part: Option<&str>) {
        let Some(mut line) = line else { return };
        if self.trace.started.is_none() && line.message.is_some() {
            self.trace.started = line.timestamp.as_ref().and_then(Str::time);
            self.trace.repo = line.cwd.as_deref().map(str::to_owned);
        }
        if let Some(progress) = line.data.take() {
            let name =
                progress.agent_id.as_deref().or(line.parent_call.as_deref()).unwrap_or_default();
            if let Some(inner) = progress.message.filter(|_| !self.agents_with_files.contains(name))
            {
                let conversation = self.conversations.subagent(name);
                conversation.builder.thread.parent_call =
                    line.parent_call.as_deref().map(Into::into);
                inner.add_to(conversation, self.detail);
            }
            return;
        }
        let inline =
            line.is_sidechain.unwrap_or(false).then(|| line.agent_id.as_deref().unwrap_or(""));
        let conversation = match part.or(inline) {
            Some(name) => self.conversations.subagent(name),
            None => self.conversations.main(),
        };
        line.add_to(conversation, self.detail);
    }
}

impl<C: Blocks> Line<'_, C> {
    fn add_to(self, conversation: &mut Conversation, detail: Detail) {
        let time = || self.timestamp.as_ref().and_then(Str::time);
        match (&*self.kind, self.message) {
            ("assistant", Some(message)) => {
                conversation.assistant(message, self.request_id.as_deref(), time());
            }
            ("user", Some(message)) if detail == Detail::Full => conversation.user(message, time()),
            ("attachment", _) if detail == Detail::Full => {
                let attachment =
                    self.attachment.and_then(|raw| serde_json::from_str(raw.get()).ok());
                conversation
                    .builder
                    .thread
                    .tail
                    .extend(attachment.as_ref().and_then(attachment::block));
            }
            ("system", _) if self.subtype.as_deref() == Some("compact_boundary") => {
                conversation.builder.cut(0);
            }
            _ => {}
        }
    }
}

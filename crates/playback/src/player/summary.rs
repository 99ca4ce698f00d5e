//! Answers a request for a compaction, whether the gateway or the agent makes it.

use poundwise_billing::tokens::Counter;
use poundwise_trace::Block;
use poundwise_variant::Compaction;

use super::Turn;
use crate::offer::OfferedTools;
use crate::progress::Progress;

/// The words by which the gateway and Claude Code ask for a summary, and those of Codex.
const REQUESTS: [&str; 2] = ["summary of the conversation", "handoff summary"];

const FILLER: &str = "The scripted work went as planned, and nothing here is needed again. ";

/// A summary of the usual size that says how far the script has got, if one is asked for.
pub(super) fn turn(offer: OfferedTools, progress: &Progress) -> Option<Turn> {
    let write = || {
        let counter = Counter::for_model(&offer.prompt.model);
        let sentences =
            Compaction::PLAYBACK.summary_tokens * 100 / counter.text(&FILLER.repeat(100));
        format!("{}{}", FILLER.repeat(sentences as usize), progress.in_words())
    };
    let last = offer.prompt.messages.iter().rev().take(2).flat_map(|message| message.blocks.last());
    last.into_iter().find_map(|block| match block {
        Block::Other { name } if name == "compaction_trigger" => {
            Some(Turn { compaction: Some(write()), ..Turn::default() })
        }
        Block::User { text }
            if progress.thread().is_some()
                && REQUESTS.iter().any(|words| text.contains(words))
                && !text.contains(FILLER) =>
        {
            // Claude Code asks again for a summary that lacks these tags.
            let tagged = |summary| format!("<summary>\n{summary}\n</summary>");
            Some(Turn::saying(&if text.contains("<summary>") { tagged(write()) } else { write() }))
        }
        _ => None,
    })
}

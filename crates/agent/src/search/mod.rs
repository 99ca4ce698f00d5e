//! Client-side tool search: the harness ranks deferred tools against the model's query.

#[cfg(feature = "embeddings")]
mod embedding;
mod keywords;

use poundwise_trace::ToolDef;
use serde_json::Value;

use crate::Error;

/// How many tools one search loads.
const LIMIT: usize = 5;

/// A way to rank tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ranking {
    /// By shared words.
    Bm25,
    /// By meaning, with all-MiniLM-L6-v2.
    Embedding,
}

impl Ranking {
    /// Loads what the ranking needs, so that a missing model is found before anything is spent.
    pub async fn prepare(self) -> Result<(), Error> {
        self.scores("", Vec::new()).await.map(drop)
    }

    /// The five tools that best fit the query, best first.
    pub async fn find<'a>(
        self,
        query: &str,
        tools: &[&'a ToolDef],
    ) -> Result<Vec<&'a ToolDef>, Error> {
        let texts = tools.iter().map(|tool| describe(tool)).collect();
        let scores = self.scores(query, texts).await?;
        let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(s, _)| *s > 0.0).collect();
        // A tool asked for by name comes first, however the rest of the query scores.
        let named = |tool: &ToolDef| query.contains(&tool.name);
        ranked.sort_by(|a, b| named(b.1).cmp(&named(a.1)).then(b.0.total_cmp(&a.0)));
        Ok(ranked.into_iter().take(LIMIT).map(|(_, tool)| *tool).collect())
    }

    async fn scores(self, query: &str, texts: Vec<String>) -> Result<Vec<f32>, Error> {
        match self {
            Self::Bm25 => Ok(keywords::scores(query, &texts)),
            #[cfg(feature = "embeddings")]
            Self::Embedding => embedding::scores(query, texts).await.map_err(Error::Embedding),
            #[cfg(not(feature = "embeddings"))]
            Self::Embedding => Err(Error::EmbeddingsNotBuilt),
        }
    }
}

/// What the providers' own search looks at: name, description, and each argument's name and description.
fn describe(tool: &ToolDef) -> String {
    let words = |name: &str| name.replace(['_', '-'], " ");
    let name = tool.name.strip_prefix("mcp__").unwrap_or(&tool.name);
    let mut text = format!("{}. {}", words(name), tool.description);
    let schema: Value = serde_json::from_str(&tool.schema).unwrap_or_default();
    for (name, argument) in schema["properties"].as_object().into_iter().flatten() {
        text += &format!(" {} {}", words(name), argument["description"].as_str().unwrap_or(""));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn keywords_match_stems_and_argument_descriptions_and_nothing_else() {
        let tool = |name: &str, schema: &str| ToolDef {
            name: name.into(),
            schema: schema.into(),
            ..ToolDef::default()
        };
        let tickets = tool("mcp__desk__list_tickets", "{}");
        let pages = tool("mcp__desk__page", r#"{"properties":{"who":{"description":"Engineer"}}}"#);
        let tools = [&tickets, &pages];
        assert_eq!(Ranking::Bm25.find("open ticket", &tools).await.unwrap(), [&tickets]);
        assert_eq!(Ranking::Bm25.find("engineers", &tools).await.unwrap(), [&pages]);
        assert!(Ranking::Bm25.find("weather", &tools).await.unwrap().is_empty());
    }
}

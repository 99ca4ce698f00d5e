//! Measures how often each ranking puts the wanted tool in its top five.
//!
//! Run it with `cargo run -p poundwise-agent --features embeddings --example tool_recall`.

use poundwise_agent::Error;
use poundwise_agent::search::Ranking;
use poundwise_trace::ToolDef;

#[tokio::main]
async fn main() -> Result<(), Error> {
    let cases: Vec<(ToolDef, &str)> =
        include_str!("tool_queries.tsv").lines().filter_map(case).collect();
    let tools: Vec<&ToolDef> = cases.iter().map(|(tool, _)| tool).collect();
    println!(
        "| Ranking | All queries | Queries that share no word with their tool |\n|---|--:|--:|"
    );
    for ranking in [Ranking::Bm25, Ranking::Embedding] {
        let (mut all, mut unshared) = (Vec::new(), Vec::new());
        for (tool, query) in &cases {
            let found = ranking.find(query, &tools).await?.contains(&tool);
            all.push(found);
            if Ranking::Bm25.find(query, &[tool]).await?.is_empty() {
                unshared.push(found);
            }
        }
        println!("| {ranking:?} | {} | {} |", recall(&all), recall(&unshared));
    }
    Ok(())
}

fn case(line: &str) -> Option<(ToolDef, &str)> {
    let (name, rest) = line.split_once('\t')?;
    let (description, query) = rest.split_once('\t')?;
    Some((
        ToolDef { name: name.into(), description: description.into(), ..ToolDef::default() },
        query,
    ))
}

fn recall(found: &[bool]) -> String {
    format!("{} of {}", found.iter().filter(|&&hit| hit).count(), found.len())
}

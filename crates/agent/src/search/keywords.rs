//! Ranks by BM25 over stemmed words.

use bm25::{EmbedderBuilder, Scorer, Tokenizer};
use rust_stemmers::{Algorithm, Stemmer};

#[derive(Default)]
struct Stems;

impl Tokenizer for Stems {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let stemmer = Stemmer::create(Algorithm::English);
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| stemmer.stem(word).into_owned()).collect()
    }
}

/// Each text's score, which is zero if it shares no word with the query.
pub fn scores(query: &str, texts: &[String]) -> Vec<f32> {
    let corpus: Vec<&str> = texts.iter().map(String::as_str).collect();
    let embedder =
        EmbedderBuilder::<u32, Stems>::with_tokenizer_and_fit_to_corpus(Stems, &corpus).build();
    let mut scorer = Scorer::<usize>::new();
    for (index, text) in texts.iter().enumerate() {
        scorer.upsert(&index, embedder.embed(text));
    }
    let query = embedder.embed(query);
    (0..texts.len()).map(|index| scorer.score(&index, &query).unwrap_or(0.0)).collect()
}

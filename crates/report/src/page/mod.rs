//! The self-contained HTML pages. The template engine escapes everything but the plots and the data.

mod about;
mod tasks;

use minijinja::value::Serde;
use minijinja::{Environment, Value};
use poundwise_charts::Colour;
use poundwise_compare::Candidate;
use poundwise_present::text::printable_lines;
use poundwise_present::{Document, Tone};
use serde::Serialize;
use serde_json::json;

use crate::plots::{Figure, Palette};
use crate::{Error, Experiment, Options, words};

const TEMPLATES: [(&str, &str); 8] = [
    ("base.html", include_str!("base.html")),
    ("figures.html", include_str!("figures.html")),
    ("parts.html", include_str!("parts.html")),
    ("report.html", include_str!("report.html")),
    ("style.css", include_str!("style.css")),
    ("common.js", include_str!("common.js")),
    ("runs.js", include_str!("runs.js")),
    ("tasks.js", include_str!("tasks.js")),
];

/// The page for one or more comparisons.
pub(crate) fn report(
    experiments: &[Experiment],
    palette: &Palette,
    figures: &[Figure],
    options: &Options,
) -> Result<String, Error> {
    let cards = experiments.iter().flat_map(|experiment| {
        experiment.comparison.comparisons.iter().map(move |each| {
            let name = words::name_in(experiments, experiment, &each.candidate);
            card(&name, each, palette.of(&each.candidate))
        })
    });
    let documents = experiments.iter().map(|experiment| {
        let title = format!("Every metric in {}", experiment.name);
        json!({ "title": title, "document": experiment.comparison.document() })
    });
    let transcripts = experiments.iter().flat_map(|e| e.details).any(|d| d.has_transcript);
    let plot_bytes = figures.iter().map(|figure| figure.wide.len() + figure.narrow.len()).sum();
    let page = json!({ "title": options.page_title(words::headline(experiments)),
        "context": words::context(experiments),
        "evidence": words::evidence(experiments),
        "transcripts": transcripts,
        "cards": cards.collect::<Vec<_>>(),
        "warm_starts": words::warm_starts(experiments),
        "figures": figures,
        "tasks": tasks::json(experiments, transcripts, plot_bytes),
        "documents": documents.collect::<Vec<_>>(),
        "method": about::method(experiments),
        "warnings": words::warnings(experiments),
        "provenance": about::provenance(experiments, transcripts),
    });
    render("report.html", &page)
}

/// A page of figures, between a lead and a document.
pub(crate) fn figures(
    title: &str,
    lead: &Document,
    figures: &[Figure],
    document: &Document,
) -> Result<String, Error> {
    let page = json!({ "title": title, "lead": lead, "figures": figures, "document": document });
    render("figures.html", &page)
}

fn card(name: &str, candidate: &Candidate, colour: Colour) -> impl Serialize + use<> {
    let figures = [candidate.cost(), candidate.success()].into_iter().flatten().map(|metric| {
        let (change, range) = words::change_and_range(metric);
        let [change, range] = [change, range].map(|text| text.replace('-', "−"));
        json!({ "label": metric.label, "change": change, "range": range })
    });
    let tone = match candidate.verdict.tone() {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Neutral => "neutral",
    };
    json!({
        "name": name,
        "colour": colour.hex(),
        "verdict": candidate.verdict,
        "tone": tone,
        "sentence": candidate.summary,
        "figures": figures.collect::<Vec<_>>(),
    })
}

fn render(template: &str, page: &serde_json::Value) -> Result<String, Error> {
    let mut templates = Environment::new();
    templates.add_global("version", env!("CARGO_PKG_VERSION"));
    templates.add_global("dark_plots", Colour::dark_css());
    templates.set_formatter(|out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => {
                minijinja::escape_formatter(out, state, &Value::from(printable_lines(text)))
            }
            None => minijinja::escape_formatter(out, state, value),
        }
    });
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    Ok(templates.get_template(template)?.render(Serde(page))?)
}

use poundwise_trace::{ModelUsage, Trace, Usage};

use super::*;

fn input_rate(prices: &Prices, model: &str) -> Option<f64> {
    prices.get(model).map(|price| price.rates.input)
}

pub(super) fn overridden(text: &str) -> Result<Prices, PriceError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    Prices::load(Some(file.path()))
}

#[test]
fn names_from_real_logs_find_their_own_price() {
    for (model, rate) in [
        ("claude-opus-4.6", 5.0),
        ("anthropic/claude-sonnet-4-5-20250929", 3.0),
        ("claude-sonnet-4-20250514", 3.0),
        ("claude-3-5-haiku-20241022", 0.8),
        ("claude-3-opus-latest", 15.0),
        ("playback/claude-sonnet-4-6", 3.0),
        ("@google/gemini-3-pro-preview", 2.0),
        ("gpt-5.4-mini-2026-03-17", 0.75),
        ("gpt-5.6-terra-pro", 2.0),
        ("gpt-4o", 2.5),
        ("gpt-4o-2024-05-13", 5.0),
    ] {
        assert_eq!(input_rate(&Prices::bundled(), model), Some(rate), "{model}");
    }
}

#[test]
fn a_name_that_is_only_similar_has_no_price() {
    let similar = [
        "gpt-5.3-codex-spark",
        "gpt-5.1-pro",
        "aide-gpt-5",
        "claude-opus-5-9",
        "ollama/deepseek-r1",
        "",
    ];
    for model in similar {
        assert_eq!(Prices::bundled().get(model), None, "{model}");
    }
}

#[test]
fn writes_are_priced_by_lifetime() {
    let cost = |model, usage| Prices::bundled().cost(model, &usage).unwrap().total();
    let short = Usage { cache_write_short: 100_000, ..Usage::default() };
    let long = Usage { cache_write_long: 100_000, ..Usage::default() };
    assert_eq!([cost("claude-sonnet-4-6", short), cost("claude-sonnet-4-6", long)], [0.375, 0.6]);
    assert_eq!([cost("gpt-5.6-sol", short), cost("gpt-5.6-sol", long)], [0.625, 1.25]);
}

#[test]
fn a_long_prompt_reprices_its_request_but_a_total_does_not() {
    let prices = Prices::bundled();
    let usage = |cache_read| Usage { cache_read, output: 1_000_000, ..Usage::default() };
    assert_eq!(prices.cost("gpt-5.5", &usage(272_000)).unwrap().output, 30.0);
    assert_eq!(prices.cost("gpt-5.5", &usage(272_001)).unwrap().output, 45.0);
    let total = ModelUsage::new("gpt-5.5", usage(5_000_000));
    let trace = Trace { unattributed: vec![total], ..Trace::default() };
    assert_eq!(prices.bill(&trace).priced.output, 30.0);
}

#[test]
fn overrides_add_and_replace_models() {
    let prices = overridden(
        "\u{feff}[models.smol]\r\ninput = 1\r\ncache_read = 0\r\noutput = 2\r\n\
         [models.\"claude-haiku-4.5\"]\r\ninput = 0.5\r\ncache_read = 0.05\r\noutput = 2.5\r\n",
    )
    .unwrap();
    assert_eq!(input_rate(&prices, "openai/smol"), Some(1.0));
    let haiku = prices.get("claude-haiku-4-5-20251001").unwrap();
    assert_eq!((haiku.rates.cache_write_long, haiku.cache_minimum), (1.0, Some(4096)));
    assert_eq!(input_rate(&prices, "claude-opus-4-8"), Some(5.0));
}

#[test]
fn a_date_may_be_quoted_or_not() {
    for date in ["2026-05-01", "'2026-05-01'"] {
        assert_eq!(overridden(&format!("date = {date}\n[models]")).unwrap().date(), "2026-05-01");
    }
}

#[test]
fn a_faulty_file_names_the_place() {
    let error = |text| overridden(text).unwrap_err().to_string();
    assert!(error("[models.m]\ninput = -1").contains("line 2"));
    assert!(error("[models.m]\ninptu = 1").contains("unknown field `inptu`"));
    assert!(error("[models.m]\ninput = 1\noutput = 1").contains("missing field `cache_read`"));
}

fn served(tier: &str, region: &str, web_searches: u64) -> Service {
    Service { tier: Service::special(tier), region: Service::special(region), web_searches }
}

/// The cents for 100,000 tokens each of input, cache reads and output.
fn cents(prices: &Prices, model: &str, service: &Service) -> Result<f64, Unpriced> {
    let usage = Usage { input: 100_000, cache_read: 100_000, output: 100_000, ..Usage::default() };
    Ok((prices.of(model, service)?.cost(&usage).total() * 1e4).round() / 100.0)
}

#[test]
fn tiers_regions_and_searches_have_their_published_prices() {
    for (model, service, expected) in [
        ("claude-opus-4-8", served("", "", 0), 305.0),
        ("claude-opus-4-8", served("fast", "", 0), 610.0),
        ("claude-opus-4-8", served("fast", "us", 3), 674.0),
        ("claude-opus-4-6-20260205", served("fast", "", 0), 1830.0),
        ("claude-opus-4-6", served("batch", "", 0), 152.5),
        ("bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", served("", "", 0), 67.1),
        ("global.anthropic.claude-haiku-4-5-20251001-v1:0", served("", "", 0), 61.0),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", served("", "", 0), 183.0),
        ("gpt-5.5", served("priority", "", 0), 887.5),
        ("gpt-5.5", served("fast", "", 0), 887.5),
        ("gpt-5.5", served("flex", "eu", 1), 196.25),
        ("gemini-2.5-flash", served("flex", "", 0), 14.3),
    ] {
        assert_eq!(cents(&Prices::bundled(), model, &service), Ok(expected), "{model} {service:?}");
    }
}

#[test]
fn a_tier_region_or_fee_with_no_known_rate_is_unknown_until_a_file_gives_it() {
    let (sonnet, prices) = ("claude-sonnet-4-6", Prices::bundled());
    let tier = Unpriced::Tier(sonnet.into(), "priority".into());
    assert_eq!(cents(&prices, sonnet, &served("priority", "", 0)), Err(tier));
    assert!(cents(&prices, "us-gov.anthropic.claude-sonnet-4-6", &served("", "", 0)).is_err());
    assert!(cents(&prices, "deepseek-chat", &served("", "", 1)).is_err());
    let own =
        "[models.claude-sonnet-4-6]\ninput = 1\ncache_read = 1\noutput = 1\ntiers.priority = 3";
    let prices = overridden(own).unwrap();
    assert_eq!(cents(&prices, sonnet, &served("priority", "", 0)), Ok(90.0));
    assert_eq!(cents(&prices, sonnet, &served("batch", "", 0)), Ok(15.0));
    let regional = "eu.anthropic.claude-sonnet-4-6";
    let prices = overridden(&own.replace(sonnet, &format!("'{regional}'"))).unwrap();
    assert_eq!(cents(&prices, regional, &served("", "", 0)), Ok(30.0));
}

#[test]
fn every_price_in_the_overlay_names_its_source() {
    let overlay: PriceFile = toml::from_str(OVERLAY).unwrap();
    for (model, entry) in overlay.models {
        assert!(entry.source.is_some() && Prices::bundled().get(&model).is_some(), "{model}");
    }
}

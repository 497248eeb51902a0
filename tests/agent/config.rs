use serde_json::json;

use crate::support::Home;
use crate::support::provider::{Provider, call};

#[test]
fn a_project_chooses_models_only_while_it_is_trusted() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let model = || provider.requests().last().unwrap().body["model"].clone();
    home.configure_agent("[roles.main]\nmodel = 'vendor/mine'");
    home.put(".fable/fable.toml", "[roles.main]\nmodel = 'other/dear'");
    home.turn("").says("fable-agent trust");
    assert_eq!(model(), "vendor/mine");
    home.agent(&["trust", "--yes"]).succeeds().says("other/dear");
    home.turn("").omits("trust");
    assert_eq!(model(), "other/dear");
    home.put(".fable/fable.toml", "[roles.main]\nmodel = 'other/dearest'");
    home.turn("");
    assert_eq!(model(), "vendor/mine");
}

#[test]
fn a_limit_on_cost_holds_however_it_is_spelt_or_stops_the_start() {
    for text in ["[Agent]\nmax_cost = 0.01", "AGENT.Max_Cost = 0.01"] {
        let provider = Provider::scripted([call("glob", json!({ "pattern": "a" }))]);
        let home = Home::served_by(&provider);
        home.configure_agent(text);
        home.put(".fable/fable.toml", "agent.max_cost = 100");
        home.agent(&["go"]).fails().says("--max-cost");
        assert_eq!(provider.requests().len(), 1);
    }
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    for (text, advice) in [
        ("[agent]\nmaxcost = 1", "did you mean `max_cost`"),
        ("[agnet]\nmax_cost = 1", "did you mean `agent`"),
        ("[gate]\nmax_cost = 1", "belongs under [agent]"),
        ("[agent]\nmax_cost = '1'", "without quotes"),
        ("[agent]\nmax_cost = nan", "from 0 up"),
        ("[agent]\nmax_cost = -1", "from 0 up"),
        ("[agent]\nmax_cost = $1", "config.toml:2"),
    ] {
        home.configure_agent(text);
        home.agent(&["go"]).fails().says(advice);
    }
    assert!(provider.requests().is_empty());
}

#[test]
fn a_skills_description_is_whole_in_any_form() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    let long = "Reads things. ".repeat(60);
    let forms = ["\n  Reads.", "\"Reads #12.\n ", "|\n  Reads.\n\n ", "Use when: asked.", &long];
    for (at, form) in forms.iter().enumerate() {
        let quote = if form.starts_with('"') { "\"" } else { "" };
        let text = format!("---\ndescription: {form} END{at}{quote}\n---\nBody\n");
        home.put(&format!(".agents/skills/s{at}/SKILL.md"), text);
    }
    home.turn("");
    let system = provider.requests()[0].body["messages"][0].to_string();
    assert!((0..forms.len()).all(|at| system.contains(&format!("END{at}"))), "{system}");
}

use serde_json::json;

use crate::has;
use crate::support::Home;
use crate::support::provider::*;

pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0";
pub const SENT: &str = "data:image/png;base64,iVBORw0KGgoA";

#[test]
fn a_named_image_is_sent_as_what_it_is_and_outlasts_a_compaction() {
    let look = call_chunks(&[("glob", json!({ "pattern": "*" }))]);
    let provider =
        Provider::scripted([chunks(&[look, vec![ending("tool_calls", 190_000)]].concat())]);
    let home = Home::served_by(&provider);
    home.put("my 화면.JPG", PNG);
    home.put("text.png", "words");
    home.put("huge.png", [PNG, &vec![0; 4 << 20]].concat());
    for (name, why) in
        [("gone.png", "not exist"), ("text.png", "no image"), ("huge.png", "scale it down")]
    {
        home.agent(&[&format!("see @{name}.")]).fails().says(why);
    }
    home.agent(&["what is in @\"my 화면.JPG\"? me@x.png"]).answers().says("compacting");
    let requests = provider.requests();
    for request in [&requests[0], &requests[2]] {
        assert_eq!(request.messages()[1]["content"][2]["image_url"]["url"], SENT);
    }
}

#[test]
fn an_image_in_a_message_to_a_role_goes_to_that_delegate() {
    let provider = Provider::scripted([]);
    let home = Home::served_by(&provider);
    home.put("a.png", PNG);
    home.agent(&["@executor match @gone.png"]).fails().says("gone.png does not exist");
    home.agent(&["@executor match @a.png"]).answers();
    let requests = provider.requests();
    assert!(requests.len() == 1 && requests[0].is_for("sonnet"));
    has(&requests[0].body.to_string(), SENT);
}

#[test]
fn a_model_that_takes_no_images_is_never_stuck_with_one() {
    let provider = Provider::serving(|request| {
        let blind = json!({ "id": "blind", "architecture": { "input_modalities": ["text"] } });
        if request.path.ends_with("/models") {
            raw(200, "application/json", &json!({ "data": [blind] }))
        } else if request.body.to_string().contains(SENT) {
            refusal(404, &json!({ "message": "No endpoints found that support image input" }))
        } else {
            says("done")
        }
    });
    let home = Home::served_by(&provider);
    home.put("a.png", PNG);
    home.agent(&["-m", "blind", "see @a.png"]).fails().says("blind takes none");
    assert!(provider.requests().is_empty());
    home.agent(&["-m", "unlisted", "see @a.png"]).answers().says("refuses the images");
    has(provider.requests()[1].last(), "a.png is left out");
}

#[test]
fn read_shows_an_image_after_the_results_and_piped_text_attaches_none() {
    let read = |path: &str| ("read", json!({ "path": path }));
    let provider = Provider::scripted([calls(&[read("a.png"), read("b.txt")])]);
    let home = Home::served_by(&provider);
    home.put("a.png", PNG);
    home.put("b.txt", "words");
    home.pipe(&["agent", "review"], "+ see @a.png and @gone.png").answers();
    let requests = provider.requests();
    assert!(!requests[0].body.to_string().contains(SENT));
    let roles: Vec<_> = requests[1].messages()[3..].iter().map(|one| &one["role"]).collect();
    assert_eq!(roles, ["tool", "tool", "assistant", "user"]);
    assert_eq!(requests[1].messages()[6]["content"][1]["image_url"]["url"], SENT);
}

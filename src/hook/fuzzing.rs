//! The fuzzer's way in. It exists only under the `fuzz` feature, and writes no file.

use crate::config::{Config, Preset};
use crate::engine::{self, Context};
use crate::gate::event::{Action, Event, Moment};
use crate::host::{self, Folders, Host, Payload, reply};
use crate::session::State;
use crate::sys::content::decode;

/// Reads the bytes as a payload, and failing that as a command.
///
/// # Panics
/// Where the hook would, and fail open.
pub fn exercise(bytes: &[u8]) {
    let text = decode(bytes);
    let payload = Payload::parse(&text);
    for host in Host::ALL.into_iter().filter(|host| host.is_hooked) {
        let as_command = || {
            Event::new(
                &host.traits().client,
                "/nowhere",
                Moment::BeforeTool(Action::bash(text.to_string())),
            )
        };
        let events = payload
            .as_ref()
            .map_or_else(|_| vec![as_command()], |payload| host::events(host, payload));
        let folders =
            Folders { host, root: "/nowhere".into(), started_in: None, plugin_root: None };
        let mut config = Config::default();
        config.use_preset(Preset::Saver);
        let context = Context { config: config.into(), ..Context::imagined(folders) };
        let mut state = State::default();
        for event in &events {
            let decision = engine::rehearse(event, &context, &mut state);
            assert!(payload.iter().all(|payload| reply::json(&decision, payload).is_ok()));
        }
    }
}

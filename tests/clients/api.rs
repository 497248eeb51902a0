//! What the two scripted APIs share: a loopback server, and scripts named by `[[markers]]`.

use std::process::Child;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use serde_json::Value;
use tiny_http::{Header, Response, Server};

use crate::support::{Outcome, finish};

pub struct Api {
    server: Arc<Server>,
    headers: Arc<Mutex<Vec<Header>>>,
}

impl Api {
    /// `answer` gets each POST's path and body, and returns the events to stream, or an error's body.
    pub fn serve(
        answer: impl Fn(&str, Value) -> Result<Vec<Value>, (u16, Value)> + Send + Sync + 'static,
    ) -> Self {
        let (server, answer) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::new(answer));
        let (listener, headers) = (server.clone(), Arc::new(Mutex::new(Vec::new())));
        let shared = Arc::clone(&headers);
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let (answer, mut headers) = (answer.clone(), shared.lock().unwrap().clone());
                std::thread::spawn(move || {
                    let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                    let event = |event: &Value| {
                        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())
                    };
                    let (status, kind, text) =
                        match answer(request.url().split('?').next().unwrap(), body) {
                            Ok(events) => {
                                (200, "text/event-stream", events.iter().map(event).collect())
                            }
                            Err((status, body)) => (status, "application/json", body.to_string()),
                        };
                    headers.push(Header::from_bytes("content-type", kind).unwrap());
                    let response = Response::from_string(text).with_status_code(status);
                    _ = request.respond(headers.into_iter().fold(response, Response::with_header));
                });
            }
        });
        Self { server, headers }
    }

    /// Adds a header to every later response.
    pub fn send_header(&self, name: &str, value: &impl ToString) {
        self.headers.lock().unwrap().push(Header::from_bytes(name, value.to_string()).unwrap());
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// The last `[[marker]]` in a text that names a script.
pub fn last_marker(text: &str, is_script: impl Fn(&str) -> bool) -> Option<String> {
    text.rsplit("[[")
        .filter_map(|rest| Some(rest.split_once("]]")?.0))
        .find(|name| is_script(name))
        .map(str::to_owned)
}

pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

pub fn client(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run tests/clients/run"))
}

/// Kills the child if it is still running in two minutes and the result has not been dropped.
pub fn watchdog(child: &Child) -> mpsc::Sender<()> {
    let (done, waiting) = mpsc::channel();
    let id = rustix::process::Pid::from_child(child);
    std::thread::spawn(move || {
        if waiting.recv_timeout(Duration::from_mins(2)) == Err(mpsc::RecvTimeoutError::Timeout) {
            _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
        }
    });
    done
}

pub fn finish_in_time(child: Child) -> Outcome {
    let _watchdog = watchdog(&child);
    finish(child)
}

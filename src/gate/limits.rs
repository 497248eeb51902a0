//! The limits in force, in words for the model. Deciding before it starts is worth twice as much
//! as being refused half-way.

use crate::config::{Gate, ShellWrites, Treatment};
use crate::ui::text::count;

pub fn limits(gate: &Gate) -> String {
    if !gate.enabled {
        return "none. fable is off in this project, so edit files yourself as usual.".to_owned();
    }
    let lines = gate.lines.map(|lines| format!(" and {} of code", count(lines, "new line")));
    let mut parts = vec![match gate.limit {
        0 => "edit no code files".to_owned(),
        limit => format!("edit at most {}{}", count(limit, "code file"), lines.unwrap_or_default()),
    }];
    if gate.shell_writes == ShellWrites::Deny {
        parts.push("write no code through the shell".to_owned());
    }
    if let Some(most) = gate.handover {
        let trips = count(most, "round trip");
        parts.push(format!(
            "after {trips} of your own work, the user asks you to delegate the rest"
        ));
    }
    parts.extend(gate.delegates.map(|most| format!("start at most {}", count(most, "agent"))));
    if gate.ceiling {
        parts.push("leave a role's model and effort as they are".to_owned());
    }
    parts.extend(
        gate.steps.map(|steps| format!("expect a reminder every {}", count(steps, "round trip"))),
    );
    let free = match (gate.scratch, gate.generated) {
        (Treatment::Free, Treatment::Free) => {
            " Temp files and a program's redirected output are free."
        }
        (Treatment::Free, _) => " Temp files are free.",
        (_, Treatment::Free) => " A program's redirected output is free.",
        _ => "",
    };
    format!("{}.{free}", parts.join("; "))
}

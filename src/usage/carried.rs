//! The files, commands and MCP servers whose results cost the main agent most, when they came in and
//! in every request that carried them afterwards.

use std::collections::HashMap;

use serde::Serialize;

use super::sources::Carriage;
use crate::transcript::conversation::{Conversation, Subject, SubjectKind};

const MOST: usize = 5;

#[derive(Default, Serialize)]
pub struct Costliest {
    pub files: Vec<Named>,
    pub commands: Vec<Named>,
    pub mcp_servers: Vec<Named>,
}

#[derive(Serialize)]
pub struct Named {
    pub name: String,
    pub cost_usd: f64,
}

#[derive(Default)]
pub struct BySubject<'c>(HashMap<&'c Subject, f64>);

impl<'c> BySubject<'c> {
    /// `requests` has an entry for each of the conversation's.
    pub fn add(&mut self, conversation: &'c Conversation, requests: &[Carriage]) {
        let mut for_a_byte = vec![0.0; requests.len()];
        let mut in_later_requests = 0.0;
        for (at, request) in requests.iter().enumerate().rev() {
            for_a_byte[at] = request.tokens_per_byte * (request.fresh_rate + in_later_requests);
            in_later_requests = request.kept * (request.carried_rate + in_later_requests);
        }
        for arrival in &conversation.arrivals {
            if let Some(rate) = for_a_byte.get(arrival.request) {
                let subject = &conversation.subjects[arrival.subject];
                *self.0.entry(subject).or_default() += rate * f64::from(arrival.bytes);
            }
        }
    }

    pub fn costliest(self) -> Costliest {
        let mut all: Vec<_> = self.0.into_iter().filter(|(_, cost)| *cost > 0.0).collect();
        all.sort_by(|(one, its_cost), (other, others_cost)| {
            others_cost.total_cmp(its_cost).then_with(|| one.name.cmp(&other.name))
        });
        let of_kind = |kind| {
            let dearest = all.iter().filter(|(subject, _)| subject.kind == kind).take(MOST);
            dearest
                .map(|(subject, cost)| Named { name: subject.name.clone(), cost_usd: *cost })
                .collect()
        };
        Costliest {
            files: of_kind(SubjectKind::File),
            commands: of_kind(SubjectKind::Command),
            mcp_servers: of_kind(SubjectKind::Server),
        }
    }
}

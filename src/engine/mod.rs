pub mod briefing;
pub mod facts;

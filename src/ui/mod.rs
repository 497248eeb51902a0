//! Text, tables and colour for people.

pub mod console;
pub mod progress;
pub mod screen;
pub mod text;

pub mod assets;
pub mod codex;

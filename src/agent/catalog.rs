//! What the server says of its models. The list is fetched at most once, and only when needed.

use std::sync::OnceLock;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::crew::Crew;
use super::provider::{Dialect, Model};

#[derive(Default)]
pub struct Catalog {
    models: OnceLock<Vec<Model>>,
    /// Parallel delegates wait here for the one that is asking.
    tried: OnceLock<()>,
}

impl Crew {
    pub fn models(&self, cancel: &CancellationToken) -> Result<&[Model]> {
        if let Some(models) = self.catalog.models.get() {
            return Ok(models);
        }
        let models = self.wait(cancel, self.provider.models())??;
        Ok(self.catalog.models.get_or_init(|| models))
    }

    /// For when work can go on without the list. A server that has none is asked only once.
    pub fn try_models(&self, cancel: &CancellationToken) -> &[Model] {
        self.catalog.tried.get_or_init(|| _ = self.models(cancel));
        self.catalog.models.get().map_or(&[], Vec::as_slice)
    }

    /// As far as it is known without asking the server.
    pub fn listed(&self, model: &str) -> Option<&Model> {
        match self.catalog.models.get()?.as_slice() {
            // A server with one model answers to any name.
            [only] if !self.provider.is_openrouter => Some(only),
            all => Model::named(all, model),
        }
    }

    pub fn dialect(&self, model: &str) -> Dialect {
        let mut dialect = self.provider.dialect(model);
        dialect.takes_images &= self.listed(model).is_none_or(|listed| listed.takes_images);
        dialect
    }

    pub fn window(&self, model: &str) -> Option<u64> {
        self.settings.options.context_window.or_else(|| self.listed(model)?.window)
    }
}

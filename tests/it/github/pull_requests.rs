//! `action` on git repositories, with real providers.

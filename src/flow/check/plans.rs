//! Writes each root's plan, for policy and cost tools.

use std::path::Path;

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::model::file_stem;
use crate::project::Root;
use crate::system::secrets;
use crate::verdict::comparison::values::without_known_secrets;

pub(super) fn write(folder: &Path, root: &Root, plan: Value) -> Result<()> {
    let plan = without_known_secrets(plan, &secrets::known());
    let stem = file_stem(&root.path, root.environment.name().as_deref());
    fs_err::write(
        folder.join(format!("{stem}.json")),
        serde_json::to_vec(&plan)?,
    )
    .context("writing a plan")
}

//! Which engine runs a change that brings in syntax of OpenTofu's, or takes the last of it out.

use crate::hcl;
use crate::model::{Configuration, EngineKind};
use crate::verdict::comparison::doubt::Doubt;

/// Syntax shows which engine the base is run with. On the head alone it may be a mistake.
pub(crate) fn settle(
    base: Option<&mut Configuration>,
    head: &mut Configuration,
    pipeline_runs_terraform: bool,
) -> Option<Doubt> {
    let before = base.as_deref().map(hcl::requirements).unwrap_or_default();
    let now = hcl::requirements(head);
    match (
        before.opentofu_syntax,
        now.opentofu_syntax,
        now.named_engine,
    ) {
        (Some(_), None, None) => head.engine.kind = before.engine_kind,
        (None, Some(_), Some(named)) => head.engine.kind = Some(named),
        (None, Some(_), None) if pipeline_runs_terraform => {
            head.engine.kind = Some(EngineKind::Terraform);
        }
        (None, Some(syntax), None) => {
            base?.engine.kind = before.engine_kind.or(now.engine_kind);
            return Some(Doubt::Engine { syntax });
        }
        _ => {}
    }
    None
}

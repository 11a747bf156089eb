//! Makes a root's snapshot, and finds it again for a check or the canary.

mod make;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use tokio::sync::OnceCell;

pub(crate) use self::make::{Request, STATE_LIMIT_OF, make};
use super::Context;
use crate::model::{Configuration, Snapshot, bad_input, shown};
use crate::project::Root;
use crate::system::{input, secrets};
use crate::text::Redactor;
use crate::verdict::snapshot::attach::{attach, backend_digest};

/// Where snapshots are kept.
pub(crate) trait Shelf {
    /// The text of the one with this file name, if there is one.
    fn read<'a>(&'a self, name: &'a str, limit: u64) -> LocalBoxFuture<'a, Result<Option<String>>>;
}

impl Shelf for PathBuf {
    fn read<'a>(&'a self, name: &'a str, limit: u64) -> LocalBoxFuture<'a, Result<Option<String>>> {
        Box::pin(async move {
            if !self.is_dir() {
                return Err(bad_input(format!(
                    "{} is not a folder of snapshots",
                    self.display()
                )));
            }
            let path = Some(self.join(name)).filter(|it| it.exists());
            path.map(|it| input::read_file(&it, limit, STATE_LIMIT_OF))
                .transpose()
        })
    }
}

type Found = Rc<OnceCell<Option<Arc<Snapshot>>>>;

/// Reads each at most once, and only for a root that needs it.
#[derive(Default)]
pub(crate) struct Snapshots<'a> {
    shelf: Option<Box<dyn Shelf + 'a>>,
    found: RefCell<BTreeMap<String, Found>>,
}

impl<'a> Snapshots<'a> {
    pub(crate) fn on(shelf: Option<impl Shelf + 'a>) -> Self {
        Self {
            shelf: shelf.map(|it| Box::new(it) as Box<dyn Shelf>),
            found: RefCell::default(),
        }
    }

    /// `root` is as the base has it.
    pub(super) async fn attach(
        &self,
        context: &Context,
        root: &Root,
        base: &mut Configuration,
        head: Option<&mut Configuration>,
    ) -> Result<()> {
        let Some(shelf) = self.shelf.as_ref().filter(|_| !root.is_library) else {
            return Ok(());
        };
        let environment = root.environment.name();
        let name = Snapshot::file_name(&root.path, environment.as_deref());
        let cell = self
            .found
            .borrow_mut()
            .entry(name.clone())
            .or_default()
            .clone();
        let read = async || {
            // Its list of stand-ins can make it larger than its state.
            let text = shelf
                .read(&name, context.settings.limits.state_bytes.saturating_mul(2))
                .await?;
            let snapshot = text.map(|it| Snapshot::parse(&it, &name)).transpose()?;
            let mut redactor = Redactor::default();
            redactor.add_stand_ins(snapshot.iter().flat_map(|it| it.stand_ins.keys().cloned()));
            secrets::declare(redactor);
            anyhow::Ok(snapshot.map(Arc::new))
        };
        let Some(snapshot) = cell.get_or_try_init(read).await? else {
            return Ok(());
        };
        let refuse = |what: String| {
            Err(bad_input(format!(
                "{name} cannot be used for {}: it is of {what}",
                shown(&root.path)
            )))
        };
        if snapshot.root != shown(&root.path) {
            return refuse(format!("the root {}", snapshot.root));
        } else if snapshot.environment != environment {
            return refuse(format!(
                "the environment {}",
                snapshot.environment.as_deref().unwrap_or("with no name")
            ));
        } else if let Some(own) = base
            .workspace
            .as_ref()
            .filter(|it| **it != snapshot.workspace)
        {
            return refuse(format!("the workspace {}, not {own}", snapshot.workspace));
        }
        // The backend may have moved since, and the next apply then makes another.
        if snapshot.backend == backend_digest(base) {
            attach(snapshot, jiff::Timestamp::now(), base, head);
        } else {
            context.progress.note(format!(
                "{name} is not used: it is of another backend than the base's."
            ));
        }
        Ok(())
    }
}

//! The files to check, the commit to compare them with, and the settings that apply.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::Value;
use tempfile::TempDir;

use super::Code;
use super::git::{Commit, Workspace};
use crate::github::api::{OrRefused as _, PullRequest, Sha};
use crate::github::event::MergeGroup;
use crate::github::job::Job;
use crate::model::bad_input;
use crate::settings::{FILE_NAME, Policy, Settings, SettingsFile, Trust};

pub(super) struct Checkout<'a> {
    tree: WorkTree<'a>,
    /// What the change is compared with.
    pub(super) base: Sha,
    /// The tip of the base branch. A merge base would let a fork choose old settings.
    trusted: Sha,
}

struct WorkTree<'a> {
    /// Runs at the top of the repository.
    git: Workspace<'a>,
    /// The `directory` input, from there.
    directory: PathBuf,
    /// The top of the workflow's own checkout.
    workspace: PathBuf,
    _fetched: Option<TempDir>,
}

impl<'a> Checkout<'a> {
    pub(super) async fn of_pull_request(
        job: &'a Job,
        pull: &PullRequest,
        code: Code,
    ) -> Result<Self> {
        let head = &pull.head.sha;
        let merges = |commit: &Commit| commit.parents.get(1) == Some(head);
        let mut tree = None;
        if code == Code::InWorkspace {
            tree =
                WorkTree::in_workspace(job, |commit| merges(commit) || commit.sha == *head).await;
        }
        let tree = match tree {
            Some(tree) => tree,
            None => {
                let tree = WorkTree::empty(job).await?;
                let git = &tree.git;
                // There is no test merge while the pull request conflicts, and it can lag behind.
                let merge = format!("refs/pull/{}/merge", pull.issue.number);
                if git.fetch(&merge).await.is_err() || !merges(&git.commit("FETCH_HEAD").await?) {
                    git.fetch(head.as_str()).await?;
                }
                tree.checked_out().await?
            }
        };
        let commit = tree.git.commit("HEAD").await?;
        match commit.parents.first().filter(|_| merges(&commit)) {
            Some(base) => tree.against(base, base).await,
            None => {
                tree.against(&merge_base(job, pull).await?, &pull.base.sha)
                    .await
            }
        }
    }

    pub(super) async fn of_merge_group(job: &'a Job, group: &MergeGroup) -> Result<Self> {
        let tree = match WorkTree::in_workspace(job, |commit| commit.sha == group.head_sha).await {
            Some(tree) => tree,
            None => {
                let tree = WorkTree::empty(job).await?;
                tree.git.fetch(group.head_sha.as_str()).await?;
                tree.checked_out().await?
            }
        };
        tree.against(&group.base_sha, &group.base_sha).await
    }

    pub(super) fn directory(&self) -> Result<PathBuf> {
        self.inside(&self.tree.directory).map_err(|_| {
            let name = self.tree.directory.display();
            bad_input(format!(
                "the directory {name} is not a folder of the repository"
            ))
        })
    }

    /// `path` is from the top. A pull request can turn it into a link to anywhere.
    pub(super) fn inside(&self, path: &Path) -> Result<PathBuf> {
        let top = fs_err::canonicalize(&self.tree.git.folder)?;
        let real = top.join(path).canonicalize().ok();
        real.filter(|it| it.starts_with(&top) && !it.starts_with(top.join(".git")))
            .ok_or_else(|| bad_input(format!("{} is not in the repository", path.display())))
    }

    /// The commit of one of the base repository's tags. It is fetched if the clone lacks it.
    pub(super) async fn tagged(&self, tag: &str) -> Result<Sha> {
        let (git, name) = (&self.tree.git, format!("refs/tags/{tag}"));
        if let Ok(commit) = git.commit(&format!("{name}^{{commit}}")).await {
            return Ok(commit.sha);
        }
        let fetched = git.fetch(&name).await;
        fetched.with_context(|| format!("fetching the tag {tag}, whose docs are run"))?;
        Ok(git.commit("FETCH_HEAD^{commit}").await?.sha)
    }

    /// Those of the base branch. A trusted change says how its roots are run, unless that would
    /// let it hide a deletion that must be accepted.
    pub(super) async fn settings(&self, trust: Trust) -> Result<Settings> {
        let tree = &self.tree;
        let trusted = tree.settings_file(self.trusted.as_str()).await?;
        // Paths in trusted settings, such as the cache's, must not lead into fetched files.
        let mut settings = trusted.resolve(&tree.workspace)?;
        settings.folder = tree.git.folder.join(&trusted.folder);
        // Read even if unused, so that a mistake in it shows before it is merged.
        let proposed = tree
            .settings_file("HEAD")
            .await?
            .resolve(&tree.git.folder)?;
        if trust == Trust::Trusted {
            settings.release_check = proposed.release_check;
        }
        if trust == Trust::Trusted
            && ![settings.check.deletions, settings.check.inconclusive].contains(&Policy::Fail)
        {
            settings.folder = proposed.folder;
            settings.roots = proposed.roots;
            settings.engine = proposed.engine;
        }
        Ok(settings)
    }
}

/// A commit's `tfsleuth.toml`. The default stands for none.
#[derive(Default)]
struct Committed {
    /// From the top of the repository.
    folder: PathBuf,
    text: String,
}

impl Committed {
    fn resolve(&self, top: &Path) -> Result<Settings> {
        Job::settings_over(Some(SettingsFile::parse(
            &self.text,
            &top.join(&self.folder),
        )?))
    }
}

/// A shallow clone cannot work this out.
async fn merge_base(job: &Job, pull: &PullRequest) -> Result<Sha> {
    let repository = job.repository().await?;
    let (base, head) = (&pull.base.sha, &pull.head.sha);
    let path = repository.path(format!("compare/{base}...{head}?per_page=1"));
    let compared: Option<Value> = repository.client.get(&path).await.unless_denied()?;
    match compared.unwrap_or_default()["merge_base_commit"]["sha"].as_str() {
        Some(sha) => sha.to_owned().try_into(),
        None => Ok(base.clone()),
    }
}

impl<'a> WorkTree<'a> {
    /// The workflow's checkout, if it is of the right commit.
    async fn in_workspace(job: &'a Job, fits: impl Fn(&Commit) -> bool) -> Option<Self> {
        let inside = Workspace {
            job,
            folder: job.folder(),
        };
        inside.commit("HEAD").await.ok().filter(fits)?;
        let places = inside
            .run(&["rev-parse", "--show-toplevel", "--show-prefix"])
            .await
            .ok()?;
        let (top, prefix) = places.split_once('\n')?;
        Some(Self {
            git: Workspace {
                job,
                folder: top.into(),
            },
            directory: prefix.trim_end_matches(['\n', '/']).into(),
            workspace: top.into(),
            _fetched: None,
        })
    }

    async fn empty(job: &'a Job) -> Result<Self> {
        let fetched = TempDir::with_prefix("tfsleuth-pull-")?;
        let git = Workspace {
            job,
            folder: fs_err::canonicalize(fetched.path())?,
        };
        git.run(&["init", "--quiet"]).await?;
        Ok(Self {
            git,
            directory: job.directory.clone().into(),
            workspace: job.runner.workspace.clone(),
            _fetched: Some(fetched),
        })
    }

    async fn checked_out(self) -> Result<Self> {
        self.git
            .run(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])
            .await?;
        Ok(self)
    }

    async fn against(self, base: &Sha, trusted: &Sha) -> Result<Checkout<'a>> {
        self.git.have(base).await?;
        self.git.have(trusted).await?;
        Ok(Checkout {
            tree: self,
            base: base.clone(),
            trusted: trusted.clone(),
        })
    }

    /// The nearest in or above the directory. Read through git, it cannot be a link to another file.
    async fn settings_file(&self, commit: &str) -> Result<Committed> {
        for folder in self.directory.ancestors() {
            let name = format!("{commit}:{}", folder.join(FILE_NAME).display());
            if self.git.run(&["cat-file", "-e", &name]).await.is_ok() {
                let text = self.git.run(&["cat-file", "blob", &name]).await?;
                let folder = folder.to_owned();
                return Ok(Committed { folder, text });
            }
        }
        Ok(Committed::default())
    }
}

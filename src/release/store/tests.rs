use std::os::unix::fs::PermissionsExt as _;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use super::*;
use crate::release::fixtures::{assert_says, failure, write};

struct Shop {
    cache: tempfile::TempDir,
    fillings: AtomicUsize,
}

impl Shop {
    fn new() -> Self {
        Self {
            cache: tempfile::tempdir().unwrap(),
            fillings: AtomicUsize::new(0),
        }
    }

    fn store(&self, limit: u64) -> Store {
        Store::new(self.cache.path(), limit).unwrap()
    }

    /// An entry of 100 bytes.
    async fn get(&self, store: &Store, name: &str) -> Installed {
        let fill = |staging: Arc<Staging>| async move {
            self.fillings.fetch_add(1, Ordering::Relaxed);
            tokio::time::sleep(Duration::from_millis(20)).await;
            let path = staging.content().join("bin/tool");
            write(&path, [b'x'; 100]);
            fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o700))?;
            Ok(Fetched::Ready(Contents::running("bin/tool")))
        };
        store
            .obtain(&Key::new(name.to_owned(), ""), fill)
            .await
            .unwrap()
            .required()
            .unwrap()
    }

    fn fillings(&self) -> usize {
        self.fillings.load(Ordering::Relaxed)
    }

    fn staged(&self) -> usize {
        std::fs::read_dir(self.cache.path().join(LAYOUT).join("staging"))
            .unwrap()
            .count()
    }
}

fn names(store: &Store) -> Vec<String> {
    store
        .entries()
        .unwrap()
        .into_iter()
        .map(|entry| entry.name)
        .collect()
}

/// A child that another test is starting holds copies of this process's locks for a moment.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(200)).await;
}

#[tokio::test]
async fn runs_that_ask_together_share_one_filling() {
    let shop = Shop::new();
    let stores = [shop.store(1000), shop.store(1000), shop.store(1000)];
    let entries =
        futures_util::future::join_all(stores.iter().map(|store| shop.get(store, "a"))).await;
    assert_eq!(shop.fillings(), 1);
    let tool = entries[2].directory.join("bin/tool").metadata().unwrap();
    assert_eq!(tool.permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn the_least_recently_used_entry_goes_first() {
    let shop = Shop::new();
    let store = shop.store(250);
    for name in ["a", "b", "a", "c"] {
        drop(shop.get(&store, name).await);
        settle().await;
    }
    assert_eq!(names(&store), ["c", "a"]);
}

#[tokio::test]
async fn an_entry_in_use_stays_until_its_run_ends() {
    let shop = Shop::new();
    let (held, other_run) = (shop.get(&shop.store(1000), "a").await, shop.store(50));
    drop(shop.get(&other_run, "b").await);
    settle().await;
    assert_eq!(
        other_run.clear().unwrap(),
        Freed {
            bytes: 100,
            in_use: 1
        }
    );
    assert!(held.directory.join("bin/tool").exists());
    drop(held);
    settle().await;
    drop(other_run);
    assert!(names(&shop.store(1000)).is_empty());
}

#[tokio::test]
async fn a_damaged_entry_is_filled_again() {
    let damages: [fn(&Path); 5] = [
        |content| write(&content.join("bin/tool"), [b'y'; 100]),
        |content| write(&content.join("bin/extra"), ""),
        |content| std::fs::remove_file(content.join("bin/tool")).unwrap(),
        |content| write(&content.join("../manifest.json"), "{"),
        |content| std::fs::remove_file(content.join("../manifest.json")).unwrap(),
    ];
    let shop = Shop::new();
    let store = shop.store(1000);
    let first = shop.get(&store, "a").await;
    for (done, damage) in damages.iter().enumerate() {
        tokio::time::sleep(Duration::from_millis(20)).await;
        damage(&first.directory);
        assert_eq!(shop.get(&store, "a").await.digest, first.digest);
        assert_eq!(shop.fillings(), done + 2);
    }
}

#[tokio::test]
async fn an_entry_restored_from_a_copy_is_still_good() {
    let shop = Shop::new();
    let tool = shop
        .get(&shop.store(1000), "a")
        .await
        .directory
        .join("bin/tool");
    std::fs::copy(&tool, shop.cache.path().join("copy")).unwrap();
    std::fs::rename(shop.cache.path().join("copy"), tool).unwrap();
    shop.get(&shop.store(1000), "a").await;
    assert_eq!(shop.fillings(), 1);
}

#[tokio::test]
async fn leftovers_are_swept_and_work_in_hand_is_not() {
    let shop = Shop::new();
    let store = shop.store(1000);
    let in_hand = store.staging().await.unwrap();
    write(
        &shop
            .cache
            .path()
            .join(LAYOUT)
            .join("staging/killed/manifest.json"),
        "",
    );
    shop.get(&store, "a").await;
    assert!(in_hand.content().exists());
    assert_eq!(shop.staged(), 1);
}

#[tokio::test]
async fn a_full_disk_is_named_and_nothing_is_left() {
    let shop = Shop::new();
    let store = shop.store(1000);
    let fill = |_| async {
        fs_err::write("/dev/full", "x")?;
        Ok(Fetched::Unavailable(String::new()))
    };
    assert_says(
        &failure(store.obtain(&Key::new("a".to_owned(), ""), fill).await),
        "is full: free some space",
    );
    assert_eq!((shop.staged(), names(&store).len()), (0, 0));
}

#[test]
fn small_files_are_checked_and_count_towards_the_limit() {
    let shop = Shop::new();
    let store = shop.store(150);
    store.keep("../any name", b"schema");
    assert_eq!(store.recall("../any name").unwrap(), b"schema");
    write(&store.0.file("../any name"), [0; 38]);
    assert_eq!(store.recall("../any name"), None);
    store.keep("large", &[0; 200]);
    drop(store);
    assert_eq!(shop.store(150).recall("large"), None);
}

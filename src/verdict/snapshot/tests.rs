use std::collections::HashSet;
use std::sync::Arc;

use super::stand_ins::StandIns;
use crate::model::{History, Snapshot};

fn set(words: &str) -> HashSet<String> {
    words.split(' ').map(str::to_owned).collect()
}

fn shape(text: &str) -> String {
    let class = |it: char| match it {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        other => other,
    };
    text.chars().map(class).collect()
}

#[test]
fn a_private_word_has_one_stand_in_of_its_shape_and_case() {
    let (public, of_providers) = (set("orders"), set("standard"));
    let mut stand_ins = StandIns::new(&public, &of_providers);
    let real = "Quokka7-orders/standard/QUOKKA7";
    let masked = stand_ins.mask(real, false);
    assert_eq!(shape(&masked), shape(real));
    let [first, last] = [&masked[..7], &masked[24..]].map(str::to_lowercase);
    assert_eq!((&masked[7..24], &first), ("-orders/standard/", &last));
    assert_ne!(first, "quokka7");
    assert!(!stand_ins.mask("orders", true).contains("orders"));
}

#[test]
fn a_network_stays_one_of_its_size() {
    let none = HashSet::new();
    let masked = StandIns::new(&none, &none).mask("10.20.0.0/16", false);
    assert!(
        masked.ends_with(".0.0/16") && !masked.starts_with("10."),
        "{masked}"
    );
}

#[test]
fn a_stand_in_may_be_only_a_private_word_of_its_length() {
    let stand_ins = [("fkwnxd", false), ("bcdrtz", false), ("mnpqrs", true)];
    let snapshot = Snapshot {
        stand_ins: stand_ins
            .map(|(it, is_secret)| (it.to_owned(), is_secret))
            .into(),
        ..Snapshot::default()
    };
    let history = History {
        snapshot: Arc::new(snapshot),
        public: Arc::new(set("orders")),
        age_hours: 0,
    };
    for (masked, text, may_be) in [
        ("fkwnxd-db", "quokka-db", true),
        ("fkwnxd-db", "quokka-x", false),
        ("fkwnxd-db", "wombats-db", false),
        ("fkwnxd-db", "bcdrtz-db", false),
        ("fkwnxd-db", "orders-db", false),
        ("mnpqrs-db", "orders-db", true),
    ] {
        assert_eq!(history.may_be(masked, text), may_be, "{masked} {text}");
    }
}

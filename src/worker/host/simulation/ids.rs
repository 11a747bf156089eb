//! The form of a type's ids, as its importer tells it when it refuses another.

use anyhow::Result;

use crate::model::AZURE_ID;
use crate::text::pattern;

/// Where an object's serial number goes in a form.
const SERIAL: &str = "\u{1}";
const MOST_SEGMENTS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct IdForm {
    text: String,
    /// The importer gave a whole example, and not only the names of segments.
    pub(super) is_exact: bool,
}

impl IdForm {
    /// `import` gives the error for an id, if there is one.
    pub(super) async fn learn<F: Future<Output = Result<Option<String>>>>(
        import: impl Fn(String) -> F,
    ) -> Result<Self> {
        let mut text = format!(
            "/subscriptions/{AZURE_ID}/resourceGroups/{SERIAL}/providers/Microsoft.Resources"
        );
        for _ in 0..MOST_SEGMENTS {
            let Some(error) = import(text.replace(SERIAL, "a")).await? else {
                break;
            };
            if let Some(example) =
                pattern!(r"Expected an? [^\n]*ID that matched[^>]*> (/\S+)").captures(&error)
            {
                return Ok(Self {
                    text: with_place_for_serial(&example[1]),
                    is_exact: true,
                });
            }
            let missing = pattern!(r"missing the [`'](\w+)[`'] element").captures(&error);
            let Some(segment) = missing
                .map(|it| format!("/{}/a", &it[1]))
                .filter(|it| !text.contains(it))
            else {
                break;
            };
            text += &segment;
        }
        Ok(Self {
            text,
            is_exact: false,
        })
    }

    pub(super) fn id(&self, serial: u64) -> String {
        self.text.replace(SERIAL, &serial.to_string())
    }
}

fn with_place_for_serial(example: &str) -> String {
    let group = pattern!(r"(?i)(/resourceGroups/)[^/]+");
    let place = if group.is_match(example) {
        group
    } else {
        pattern!(r"(/)[^/]+$")
    };
    place
        .replace(example, format!("${{1}}{SERIAL}"))
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_importer_gives_an_example_or_names_what_is_missing() {
        let example = "Expected a Subnet ID that matched (containing 6 segments):\n\n> /subscriptions/1/resourceGroups/example/subnets/name\n\nHowever";
        let exact = IdForm::learn(async |_| Ok(Some(example.to_owned())))
            .await
            .unwrap();
        assert_eq!(
            (exact.id(7).as_str(), exact.is_exact),
            ("/subscriptions/1/resourceGroups/7/subnets/name", true)
        );
        let import = async |id: String| {
            Ok(["servers", "rules"]
                .iter()
                .find(|it| !id.contains(*it))
                .map(|it| format!("ID was missing the `{it}` element")))
        };
        let loose = IdForm::learn(import).await.unwrap();
        assert!(loose.id(7).ends_with("/servers/a/rules/a") && !loose.is_exact);
    }
}

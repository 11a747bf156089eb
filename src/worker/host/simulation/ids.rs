//! The form of a type's ids, as its importer tells it when it refuses another.

use anyhow::{Context, Result};
use rmpv::Value;

use crate::model::{AZURE_ID, IdStyle};
use crate::text::pattern;

/// Where an object's serial number goes in a form.
const SERIAL: &str = "\u{1}";
const MOST_SEGMENTS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct IdForm {
    /// With `{name}` where an attribute goes.
    text: String,
    /// The importer gave a whole example, and not only the names of segments.
    pub(super) is_exact: bool,
}

impl IdForm {
    /// `import` gives the error for an id, if there is one.
    pub(super) async fn learn<F: Future<Output = Result<Option<String>>>>(
        style: IdStyle,
        import: impl Fn(String) -> F,
    ) -> Result<Self> {
        if style == IdStyle::Formats {
            let error = import("/".to_owned()).await?;
            return error
                .and_then(|it| Self::of_formats(&it))
                .context("it names no format");
        }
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

    /// The first is the whole path.
    fn of_formats(error: &str) -> Option<Self> {
        let first = pattern!(r"accepted formats: \[\^?([^\s$]+)").captures(error)?;
        let text = pattern!(r"\(\?P<(\w+)>[^()]*\)").replace_all(&first[1], "{$1}");
        pattern!(r"^\w+/[\w/{}]+$").is_match(&text).then(|| Self {
            text: text.into_owned(),
            is_exact: false,
        })
    }

    pub(super) fn id(&self, serial: u64, state: &Value) -> String {
        let serial = serial.to_string();
        let attribute = |name: &regex::Captures| {
            let value = state[&name[1]]
                .as_str()
                .and_then(|it| it.rsplit('/').next());
            value
                .filter(|it| !it.is_empty())
                .unwrap_or(&serial)
                .to_owned()
        };
        pattern!(r"\{(\w+)\}")
            .replace_all(&self.text, attribute)
            .replace(SERIAL, &serial)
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
        let exact = IdForm::learn(IdStyle::ResourceManager, async |_| {
            Ok(Some(example.to_owned()))
        })
        .await
        .unwrap();
        assert_eq!(
            (exact.id(7, &Value::Nil).as_str(), exact.is_exact),
            ("/subscriptions/1/resourceGroups/7/subnets/name", true)
        );
        let import = async |id: String| {
            Ok(["servers", "rules"]
                .iter()
                .find(|it| !id.contains(*it))
                .map(|it| format!("ID was missing the `{it}` element")))
        };
        let loose = IdForm::learn(IdStyle::ResourceManager, import)
            .await
            .unwrap();
        assert!(loose.id(7, &Value::Nil).ends_with("/servers/a/rules/a") && !loose.is_exact);
    }

    #[test]
    fn an_id_takes_the_first_format_and_the_objects_own_names() {
        let error = "Import id \"\" doesn't match any of the accepted formats: \
            [^projects/(?P<project>[^/]+)/zones/(?P<zone>[^/]+)/disks/(?P<name>[^/]+)$ ^(?P<name>[^/]+)$]";
        let state = Value::Map(vec![
            ("project".into(), "p".into()),
            ("name".into(), "a".into()),
        ]);
        let id = IdForm::of_formats(error).unwrap().id(7, &state);
        assert_eq!(id, "projects/p/zones/7/disks/a");
        assert_eq!(IdForm::of_formats("accepted formats: [(?P<name>.+)]"), None);
    }
}

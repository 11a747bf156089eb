//! Gives the object of a look-up an argument that only the reported error shows it to have.

use crate::failure::signature::MADE_UP;
use crate::hcl::Node;
use crate::model::{BlockSchema, Schemas};
use crate::rewrite::repair::existing::{SETUP_FILE, depending_on, is_look_up, settable};
use crate::rewrite::repair::{Draft, root};

/// An optional string that the error quotes and the look-up does not set, with the block that would hold it.
fn quoted_argument<'a>(
    error: &str,
    look_up: &'a Node,
    schema: &'a BlockSchema,
) -> Option<(&'a Node, &'a str)> {
    let inner = (look_up.children.iter())
        .filter_map(|it| Some((it, &schema.block_types.get(&it.name)?.block)));
    let mut holders = std::iter::once((look_up, schema)).chain(inner);
    holders.find_map(|(holder, schema)| {
        let (name, _) = schema.attributes.iter().find(|(name, it)| {
            it.optional
                && it.value_type == "string"
                && holder.get(name).is_none()
                && error.contains(&format!("\"{name}\""))
        })?;
        Some((holder, name.as_str()))
    })
}

impl Draft {
    /// The object is declared beside its look-up, since the argument may leave its name to the server.
    pub(crate) fn with_object_of_the_error(&self, schemas: &Schemas) -> Option<Self> {
        let module = root(self.revisions.last()?);
        let mut look_ups = module.objects().filter(|(_, it)| is_look_up(it));
        let (file, look_up, schema, (holder, name)) = look_ups.find_map(|(file, it)| {
            let schema = schemas.resources.get(it.label(0))?;
            let argument = quoted_argument(&self.hints.error, it, schema)?;
            Some((file, it, schema, argument))
        })?;
        let (kind, line) = (look_up.label(0), format!("{name} = \"{MADE_UP}\""));
        let (object, body) = (format!("{kind}.{MADE_UP}"), settable(file, look_up, schema));
        let is_nested = holder.span != look_up.span;
        // `name_prefix` and `generate_name` take the place of `name`.
        let rival = (holder.children.iter()).find(|it| name.split('_').any(|word| word == it.name));
        let (body, edit) = match rival {
            Some(rival) => {
                let block = is_nested.then(|| format!("{}[0].", holder.name));
                let reference = format!("{object}.{}{}", block.unwrap_or_default(), rival.name);
                let body = body.replacen(file.slice(&rival.span), &line, 1);
                (body, (rival.value.clone()?, reference))
            }
            None if look_up.get("depends_on").is_some() => return None,
            None => {
                let opening = is_nested.then(|| format!("{} {{\n", holder.name));
                let opening = opening.unwrap_or_default();
                let body = body.replacen(&opening, &format!("{opening}  {line}\n"), 1);
                (body, depending_on(look_up, &object))
            }
        };
        let mut draft = self.clone();
        draft.edit(|_, other| Vec::from_iter((other.text == file.text).then(|| edit.clone())));
        let declaration = format!("resource \"{kind}\" \"{MADE_UP}\" {{\n{body}}}\n");
        draft.append(SETUP_FILE, &declaration);
        draft.repairs.push(format!(
            "Built a {kind} with {name}, which the error names, and looked that one up"
        ));
        Some(draft)
    }
}

//! Paths within a configuration: relative, with `/` between the parts.

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// A folder, and then each one above it, up to the top.
pub(crate) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |it| (!it.is_empty()).then(|| folder_of(it)))
}

/// `None` if the result would be outside the top folder.
pub(crate) fn join(folder: &str, path: &str) -> Option<String> {
    contained_path(&format!("./{folder}/{path}")).filter(|_| !path.starts_with('/'))
}

/// The path from one folder to another, as a local module's `source`.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let [from, to]: [Vec<_>; 2] =
        [from, to].map(|path| path.split('/').filter(|part| !part.is_empty()).collect());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    match from.len() - shared {
        0 => format!("./{}", to[shared..].join("/")),
        up => format!("{}{}", "../".repeat(up), to[shared..].join("/")),
    }
}

/// Whether an engine reads this file as part of its folder's module.
pub(crate) fn is_source(path: &str) -> bool {
    let name = name_of(path);
    let name = name.strip_suffix(".json").unwrap_or(name);
    !name.starts_with('.') && (name.ends_with(".tf") || name.ends_with(".tofu"))
}

/// Resolves `.` and `..`. `None` if the path is absolute or leaves its folder; the folder itself is "".
pub(crate) fn contained_path(path: &str) -> Option<String> {
    if path.starts_with('/') || path.contains('\0') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub(crate) fn is_variable_file(path: &str) -> bool {
    path.trim_end_matches(".json").ends_with(".tfvars")
}

/// Whether the engine reads it unasked, if it is in the root's folder.
pub(crate) fn is_automatic_variable_file(path: &str) -> bool {
    let name = name_of(path).trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// A root's path as a report gives it.
pub(crate) fn shown(path: &str) -> String {
    if path.is_empty() { "." } else { path }.to_owned()
}

pub(crate) fn is_test_file(path: &str) -> bool {
    let path = path.trim_end_matches(".hcl").trim_end_matches(".json");
    path.ends_with(".tftest") || path.ends_with(".tofutest")
}

/// Whether Terragrunt may read it as a configuration of its own.
pub(crate) fn is_terragrunt_file(path: &str) -> bool {
    path.ends_with(".hcl")
        && !is_test_file(path)
        && !path.ends_with(".lock.hcl")
        && !path.ends_with(".pkr.hcl")
        && !name_of(path).starts_with('.')
}

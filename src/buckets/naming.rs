//! Names for new tables. A name that two of them want goes to neither, so it never depends on their order.

use std::collections::{HashMap, HashSet};

use super::digest;
use super::grouping::Selector;
use super::layout::split_key;
use crate::engine::is_catalog_table;
use crate::ingest::snake_case;

const LONGEST: usize = 100;
const DEEPEST: usize = 4;

fn plain(text: &str) -> String {
    let name = snake_case(text);
    let name: String = name.chars().skip(name.chars().count().saturating_sub(LONGEST)).collect();
    match name.as_str() {
        "" => "data".into(),
        name if is_catalog_table(name) => format!("{name}_data"),
        _ => name,
    }
}

/// The path that a table is named after, which a file and the folder that replaces it share.
pub(super) fn path_of(selector: &Selector) -> String {
    match selector.origin() {
        (folder, Some(name)) => format!("{folder}{name}"),
        (folder, None) => super::layout::split_name(folder.trim_end_matches('/')).1.to_owned(),
    }
}

/// From the plainest to one that nothing else has. `is_crowded` if another table has the same path.
fn ladder(selector: &Selector, top: &str, is_crowded: bool) -> [String; 5] {
    let unique = |name: &str| format!("{name}_{}", &digest(selector)[..6]);
    if let Selector::Described(path) = selector {
        let (outer, inner) = path.split_at(path.len().saturating_sub(DEEPEST - 1));
        let outer = (!outer.is_empty()).then(|| outer.join(" "));
        let name = outer.iter().chain(inner).map(|part| plain(part)).collect::<Vec<_>>().join(".");
        return [name.clone(), unique(&name), unique(&name), unique(&name), unique(&name)];
    }
    let path = path_of(selector);
    let (above, own) = match (split_key(&path), selector) {
        (("", ""), Selector::Group { stem: Some(stem), .. }) if top.is_empty() && !stem.is_empty() => {
            ("", &**stem)
        }
        (("", ""), _) => ("", top),
        (parts, _) => parts,
    };
    let spelled = match selector {
        Selector::File(key) => split_key(key).1.to_owned(),
        Selector::Group { format, .. } => format!("{own} {format}"),
        _ => own.to_owned(),
    };
    let parent = if is_crowded {
        spelled.clone()
    } else {
        format!("{} {own}", split_key(above.trim_end_matches('/')).1)
    };
    let whole = if is_crowded { &spelled } else { own };
    [
        plain(own),
        plain(&parent),
        plain(&format!("{above} {whole}")),
        plain(&format!("{above} {spelled}")),
        unique(&plain(own)),
    ]
}

/// `top` names the store's own folder, and `taken` are the tables that have or had a name.
pub(super) fn name_all(new: &[&Selector], taken: &[(&str, &Selector)], top: &str) -> Vec<String> {
    let mut paths = HashMap::<_, usize>::new();
    new.iter()
        .chain(taken.iter().map(|(_, selector)| selector))
        .for_each(|selector| *paths.entry(path_of(selector)).or_default() += 1);
    let ladders: Vec<_> =
        new.iter().map(|selector| ladder(selector, top, paths[&path_of(selector)] > 1)).collect();
    let mut taken: HashSet<&str> = taken.iter().map(|(name, _)| *name).collect();
    let mut names = vec![None; new.len()];
    #[expect(clippy::needless_range_loop, reason = "it counts the rungs of each ladder")]
    for step in 0..5 {
        let mut wanted = HashMap::<&str, Vec<usize>>::new();
        (0..new.len())
            .filter(|at| names[*at].is_none())
            .for_each(|at| wanted.entry(&ladders[at][step]).or_default().push(at));
        for (name, wanting) in wanted {
            if wanting.len() == 1 && taken.insert(name) {
                names[wanting[0]] = Some(name.to_owned());
            }
        }
    }
    names
        .into_iter()
        .zip(new)
        .map(|(name, selector)| name.unwrap_or_else(|| format!("data_{}", digest(selector))))
        .collect()
}

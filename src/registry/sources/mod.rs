//! Inventories that are read in place. To add one, write its file and list it in `KINDS`.

mod argo_cd;
mod cluster_api;
mod cluster_profile;
pub mod directory;
pub mod feed;
pub mod inventory;

#[cfg(test)]
mod tests;

use self::inventory::InventoryKind;

const KINDS: [&InventoryKind; 3] = [&cluster_api::KIND, &argo_cd::KIND, &cluster_profile::KIND];

pub fn kind(name: &str) -> Result<&'static InventoryKind, String> {
    let found = KINDS.into_iter().find(|kind| kind.name == name);
    found.ok_or_else(|| format!("the kinds are {}", KINDS.map(|kind| kind.name).join(", ")))
}

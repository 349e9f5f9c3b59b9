# Saved workflows identify a node by group_id, name and the node's id. Never change them.
group_id: org.cabc
name: feature_selection
version: 0.2.0
description: Feature selection by recursive cABC analysis and RCE-IFE
long_description: >-
  Finds the few features that matter in tables of a few hundred samples and up to hundreds of thousands of
  features, and measures on held-out samples how good the selection is. Also has ABC analysis for any values.

author: The cabc contributors
vendor: The cabc contributors
license_file: LICENSE.TXT

pixi_toml_path: pixi.toml
extension_module: src/extension

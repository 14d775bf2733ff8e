"""Board profiles, one TOML file each. Installed as `hwgen.boards`."""

"""The typed verbs, and all wiring between packages."""

"""Plants: the systems that controllers are evolved for."""

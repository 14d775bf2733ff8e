"""Optimisers behind one ask-and-tell loop. Nothing here knows of hardware."""

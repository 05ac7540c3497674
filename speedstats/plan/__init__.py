"""From options to cases and gates."""

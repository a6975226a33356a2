"""From any input to one `Dataset`."""

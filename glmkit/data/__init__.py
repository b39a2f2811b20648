"""From what the caller passes to validated rows and a design."""

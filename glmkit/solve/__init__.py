"""From a design, a response and a family to the optimum. No family is known here by name."""

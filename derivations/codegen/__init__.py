"""From a derived loss to stable Python source. `family` is the driver."""

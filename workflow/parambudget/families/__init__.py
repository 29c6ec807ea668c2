"""Networks other than MLPs. Each has a fingerprint of its own, so none can retrain an MLP."""

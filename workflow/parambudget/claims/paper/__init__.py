"""The paper's empirical claims."""

"""From tables and verdicts to the report."""

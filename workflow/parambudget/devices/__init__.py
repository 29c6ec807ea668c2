"""What a job trains on, and with which engine. None of it is part of a run's id."""

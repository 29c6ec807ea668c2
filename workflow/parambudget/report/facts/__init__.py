"""What a study did and what it found, worked out once as frozen values for the templates."""

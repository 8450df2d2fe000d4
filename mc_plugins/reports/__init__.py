"""Tables, plots and pages about data, runs and models."""

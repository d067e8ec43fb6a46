"""The public functions. Each checks its outputs first, then puts a source, a job and a report together."""

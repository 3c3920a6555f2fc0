"""What a run tells its owner: the journal, the report and the notices."""

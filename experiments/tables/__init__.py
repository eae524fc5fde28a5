"""The tables that summarise a study. They are computed from the runs, and know no files."""

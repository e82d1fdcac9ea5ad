"""Charts, tables and wording that the command line and the dashboard share."""

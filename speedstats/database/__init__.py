"""The SQL database: its tables, and their migrations."""

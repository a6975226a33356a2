"""From files of any format to tables, and from frames back to files."""

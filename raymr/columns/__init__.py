"""The column chunk, with one hash and one sort key for built-in jobs and users' tables alike."""
